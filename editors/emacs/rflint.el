;;; rflint.el --- Run rflint's language server through Eglot  -*- lexical-binding: t -*-

;;; Commentary:

;; Load this file, or copy its text into your init file.

;;; Code:

(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs '((python-mode python-ts-mode) "rflint" "server")))

(add-hook 'python-mode-hook #'eglot-ensure)
(add-hook 'python-ts-mode-hook #'eglot-ensure)

(provide 'rflint)
;;; rflint.el ends here

;;; Opens net.py, prints its finding, mends and saves the file, and waits until it is clean.  -*- lexical-binding: t -*-

(package-initialize)
(require 'eglot)

(defun await (what condition)
  (with-timeout (60 (error "Timed out waiting for %s" what))
    (while (not (funcall condition))
      (accept-process-output nil 0.1)
      (flymake-start))))

(find-file "net.py")
(run-hooks 'post-command-hook)          ; batch mode has no command loop, and Eglot starts from there
(await "a finding" #'flymake-diagnostics)
(princ (flymake-diagnostic-text (car (flymake-diagnostics))))

(goto-char (point-min))
(search-forward "100")
(replace-match "144")
(save-buffer)
(await "a clean file" (lambda () (not (flymake-diagnostics))))

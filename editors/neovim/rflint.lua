-- Neovim 0.11 or later. Copy this file to ~/.config/nvim/plugin/, or its text into init.lua.
vim.lsp.config("rflint", {
  cmd = { "rflint", "server" },
  filetypes = { "python" },
  root_markers = { "pyproject.toml", ".git" },
  on_attach = function(_, buffer)
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end,
})
vim.lsp.enable("rflint")

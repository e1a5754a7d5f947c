-- Takes the open file through finding, hint, quick fix, save and clean, and prints what it saw.
local function await(what, condition)
  assert(vim.wait(60000, condition, 20), "timed out waiting for " .. what)
end

local function drive()
  local seen = {}
  await("a finding", function() return #vim.diagnostic.get(0) > 0 end)
  local finding = vim.diagnostic.get(0)[1]
  seen.code = finding.code
  seen.marked = vim.api.nvim_buf_get_text(0, finding.lnum, finding.col, finding.end_lnum, finding.end_col, {})

  await("hints", function() return #vim.lsp.inlay_hint.get({ bufnr = 0 }) > 0 end)
  seen.hints = vim.tbl_map(function(hint) return hint.inlay_hint.label end, vim.lsp.inlay_hint.get({ bufnr = 0 }))

  vim.api.nvim_win_set_cursor(0, { finding.lnum + 1, finding.col })
  vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
  await("the quick fix", function() return vim.bo.modified end)
  vim.cmd("silent write")
  await("a clean file", function() return #vim.diagnostic.get(0) == 0 end)
  io.stdout:write(vim.json.encode(seen))
end

local succeeded, problem = pcall(drive)
io.stderr:write(problem or "")
vim.cmd(succeeded and "quitall!" or "cquit")

// Starts `rflint server` for Python files. Everything else is the server's work.
const { execFile } = require("node:child_process");
const { homedir } = require("node:os");
const { promisify } = require("node:util");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

// Not the workspace: Windows looks for a command in the working directory before PATH.
const options = { cwd: homedir() };

let client;
let restarts = Promise.resolve();

// Two Robot Framework linters also install a command called `rflint`.
async function verify(command) {
  const { stdout } = await promisify(execFile)(command, ["--version"], { ...options, timeout: 20000 });
  if (!/^rflint \d/.test(stdout)) {
    throw new Error("it is another program of the same name");
  }
}

async function start() {
  const command = vscode.workspace.getConfiguration("rflint").get("path");
  try {
    await verify(command);
    client = new LanguageClient(
      "rflint",
      "rflint",
      { command, args: ["server"], options },
      { documentSelector: [{ scheme: "file", language: "python" }] },
    );
    await client.start();
  } catch (error) {
    client = undefined;
    offerSettings(`Can't start "${command}": ${error.message}. Install rflint, or set rflint.path.`);
  }
}

async function offerSettings(message) {
  if (await vscode.window.showErrorMessage(message, "Open Settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "rflint.path");
  }
}

async function stop() {
  const running = client;
  client = undefined;
  await running?.dispose();
}

// One after another, so that two quick changes of the setting leave one server.
function restart() {
  restarts = restarts.then(stop).then(start, start);
  return restarts;
}

exports.activate = (context) => {
  context.subscriptions.push(
    vscode.commands.registerCommand("rflint.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("rflint.path") && restart()),
  );
  return restart();
};

exports.deactivate = stop;

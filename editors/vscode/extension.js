// Starts `rflint server` for Python files and notebooks. Everything else is the server's work.
const { execFile } = require("node:child_process");
const { homedir } = require("node:os");
const { isAbsolute, resolve } = require("node:path");
const { promisify } = require("node:util");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

// Not the workspace: Windows looks for a command in the working directory before PATH.
const options = { cwd: homedir() };

let client;
let environments; // of the Python extension, if that is installed
let restarts = Promise.resolve();

// Two Robot Framework linters also install a command called `rflint`.
async function verify(command) {
  const { stdout } = await promisify(execFile)(command, ["--version"], { ...options, timeout: 20000 });
  if (!/^rflint \d/.test(stdout)) {
    throw new Error("it is another program of the same name");
  }
}

// The interpreter that is chosen for each workspace folder. The server reads its packages, and never runs it.
function interpreters() {
  const chosen = {};
  for (const { uri } of vscode.workspace.workspaceFolders ?? []) {
    const path =
      environments?.getActiveEnvironmentPath(uri).path ??
      vscode.workspace.getConfiguration("python", uri).get("defaultInterpreterPath") ??
      "";
    const full = path.replace("${workspaceFolder}", () => uri.fsPath);
    // A bare name such as "python" is no choice.
    if (isAbsolute(full) || /[\\/]/.test(full)) {
      chosen[uri.toString()] = resolve(uri.fsPath, full);
    }
  }
  return chosen;
}

async function pythonEnvironments() {
  try {
    return (await vscode.extensions.getExtension("ms-python.python")?.activate())?.environments;
  } catch {
    return undefined;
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
      {
        documentSelector: ["file", "vscode-notebook-cell"].map((scheme) => ({ scheme, language: "python" })),
        initializationOptions: { python: interpreters() },
      },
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

exports.activate = async (context) => {
  environments = await pythonEnvironments();
  if (environments) {
    context.subscriptions.push(environments.onDidChangeActiveEnvironmentPath(restart));
  }
  const settings = ["rflint.path", "python.defaultInterpreterPath"];
  context.subscriptions.push(
    vscode.commands.registerCommand("rflint.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeWorkspaceFolders(restart),
    vscode.workspace.onDidChangeConfiguration(
      (change) => settings.some((name) => change.affectsConfiguration(name)) && restart(),
    ),
  );
  return restart();
};

exports.deactivate = stop;

// Runs the extension against stand-ins for VS Code, and prints the options of each server that it starts.
const Module = require("node:module");

const started = [];
const listen = () => ({});
const uri = (path) => ({ fsPath: path, toString: () => `file://${path}` });
const chosen = { "/a": "/envs/one/bin/python", "/b": "python" };
let onChoice;
const environments = {
  getActiveEnvironmentPath: (folder) => ({ path: chosen[folder.fsPath] }),
  onDidChangeActiveEnvironmentPath: (listener) => (onChoice = listener),
};
const modules = {
  vscode: {
    commands: { registerCommand: listen },
    extensions: { getExtension: () => ({ activate: async () => ({ environments }) }) },
    workspace: {
      workspaceFolders: [{ uri: uri("/a") }, { uri: uri("/b") }],
      getConfiguration: () => ({ get: () => "rflint" }),
      onDidChangeConfiguration: listen,
      onDidChangeWorkspaceFolders: listen,
      onDidGrantWorkspaceTrust: listen,
    },
  },
  "vscode-languageclient/node": {
    LanguageClient: class {
      constructor(id, name, server, options) {
        this.start = async () => started.push(options.initializationOptions);
        this.dispose = async () => {};
      }
    },
  },
};
const load = Module._load;
Module._load = (name, ...rest) => modules[name] ?? load(name, ...rest);

(async () => {
  await require(process.argv[2]).activate({ subscriptions: [] });
  chosen["/b"] = "${workspaceFolder}/env/bin/python";
  await onChoice();
  console.log(JSON.stringify(started));
})();

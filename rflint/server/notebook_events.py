"""The client's messages about notebooks. An open notebook is one buffer, made of its Python cells."""

from lsprotocol import types as lsp

from rflint.project.sources import is_notebook
from rflint.server.connection import Server


def did_open(ls: Server, params: lsp.DidOpenNotebookDocumentParams) -> None:
    uri = params.notebook_document.uri
    if (path := ls.documents.path(uri)) and is_notebook(path):
        ls.documents.uris[path] = uri
        ls.documents.open_cells(params.cell_text_documents)
        ls.state.buffers[path] = _read_cells(ls, path, uri)
        ls.scheduler.changed([path])


def did_change(ls: Server, params: lsp.DidChangeNotebookDocumentParams) -> None:
    uri, cells = params.notebook_document.uri, params.change.cells
    if not cells or not (path := ls.documents.open_path(uri)):
        return
    if cells.structure:
        ls.documents.close_cells(cells.structure.did_close or ())
        ls.documents.open_cells(cells.structure.did_open or ())
    for edited in cells.text_content or ():
        for change in edited.changes:
            ls.documents.change_cell(edited.document.uri, change, ls.workspace.position_codec)
    ls.scheduler.typed(path, _read_cells(ls, path, uri))


def did_save(ls: Server, params: lsp.DidSaveNotebookDocumentParams) -> None:
    if path := ls.documents.open_path(params.notebook_document.uri):
        ls.scheduler.saved(path, find_importers=False)


def did_close(ls: Server, params: lsp.DidCloseNotebookDocumentParams) -> None:
    ls.documents.close_cells(params.cell_text_documents)
    if path := ls.documents.open_path(params.notebook_document.uri):
        del ls.documents.uris[path], ls.documents.cells[path], ls.state.buffers[path]
        ls.scheduler.changed([path])


def _read_cells(ls: Server, path: str, uri: str) -> str:
    notebook = ls.workspace.get_notebook_document(notebook_uri=uri)
    ls.documents.cells[path] = [
        cell.document
        for cell in (notebook.cells if notebook else ())
        if cell.kind == lsp.NotebookCellKind.Code
        and ls.workspace.get_text_document(cell.document).language_id == "python"
    ]
    return ls.documents.notebook_text(path)

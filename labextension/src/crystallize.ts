/** The Crystallize dialog, opened from the toolbar or the command palette. */

import { Dialog, showDialog } from "@jupyterlab/apputils";
import { NotebookPanel } from "@jupyterlab/notebook";
import { Widget } from "@lumino/widgets";

import { Link } from "./link";
import { hostFor } from "./notebook";
import { mount } from "./views";

const title = "Crystallize";

export async function crystallize(panel: NotebookPanel): Promise<void> {
  const buttons = [Dialog.cancelButton({ label: "Close" })];
  if (!Link.of(panel.sessionContext).connected) {
    await showDialog({ title, buttons, body: "Run %load_ext rote_jupyter and make a call first." });
    return;
  }
  const host = hostFor(panel, "panel");
  const { html, error } = await host.ask({ ask: "crystallize" });
  if (html === undefined) {
    await showDialog({ title, buttons, body: error });
    return;
  }
  const body = new Widget();
  const dialog = new FormDialog({ title, buttons, body, focusNodeSelector: "input" });
  dialog.addClass("rote-dialog");
  mount(body.node, html, {
    ...host,
    insert(code, run) {
      dialog.reject();
      host.insert!(code, run);
    },
  });
  await dialog.launch();
}

class FormDialog extends Dialog<void> {
  /** Enter belongs to the form's own fields and buttons; a plain dialog would close on it. */
  handleEvent(event: Event): void {
    const inForm = (event.target as Element).closest?.(".rote-live");
    if (!(inForm && (event as KeyboardEvent).key === "Enter")) {
      super.handleEvent(event);
    }
  }
}

/** Shows rote's outputs live. With no kernel they still show, where an ipywidget would show an error. */

import { NotebookPanel } from "@jupyterlab/notebook";
import { IRenderMime } from "@jupyterlab/rendermime";
import { Widget } from "@lumino/widgets";

import { hostFor } from "./notebook";
import { mount } from "./views";

const MIME = "application/vnd.rote.view.v1+json";
/** Ahead of ipywidgets, whose rank is -10. */
const RANK = -20;

export function addRenderer(panel: NotebookPanel): void {
  // Not `safe`: an untrusted notebook gets the static form, sanitized.
  const factory = { safe: false, mimeTypes: [MIME], createRenderer: () => new Renderer(panel) };
  panel.content.rendermime.addFactory(factory, RANK);
}

class Renderer extends Widget implements IRenderMime.IRenderer {
  constructor(private panel: NotebookPanel) {
    super();
  }

  async renderModel({ data }: IRenderMime.IMimeModel): Promise<void> {
    const { view, html } = data[MIME] as { view: string; html?: string };
    const markup = html ?? String(data["text/html"] ?? data["image/svg+xml"]);
    mount(this.node, markup, hostFor(this.panel, view, this.node));
  }
}

/** The side panel: the active notebook's units, graph, adapters and flows. */

import { Widget } from "@lumino/widgets";

import { hostFor } from "./notebook";
import { mount } from "./views";
import { element } from "./views/host";
import { Watcher } from "./watcher";

export class SidePanel extends Widget {
  private watcher: Watcher | null = null;
  private workspace = element("div", "");
  /** Drawn apart from the rest, so that a running cell never takes away a half-typed search. */
  private flows = element("div", "");
  private drawings = 0;

  constructor() {
    super();
    this.id = "rote-panel";
    this.node.append(this.workspace, this.flows);
  }

  follow(watcher: Watcher | null): void {
    this.watcher?.changed.disconnect(this.update, this);
    this.watcher = watcher;
    watcher?.changed.connect(this.update, this);
    this.flows.replaceChildren();
    this.update();
  }

  protected onAfterShow(): void {
    this.update();
  }

  protected async onUpdateRequest(): Promise<void> {
    const drawing = ++this.drawings;
    if (!this.isVisible) {
      return;
    }
    if (!this.watcher?.link.connected) {
      return this.explain();
    }
    const host = hostFor(this.watcher.panel, "panel");
    const parts: [HTMLElement, string][] = [[this.workspace, "overview"]];
    if (!this.flows.querySelector("input")?.value && !this.flows.contains(document.activeElement)) {
      parts.push([this.flows, "flow_search"]);
    }
    for (const [place, ask] of parts) {
      const { html, error } = await host.ask({ ask });
      if (drawing !== this.drawings) {
        return;
      }
      const closed = [...place.querySelectorAll<HTMLElement>("details[data-section]:not([open])")];
      if (html === undefined) {
        place.replaceChildren(element("p", "rote-empty", error));
      } else {
        mount(place, html, host);
      }
      closed.forEach((old) =>
        place.querySelector(`[data-section=${old.dataset.section}]`)?.removeAttribute("open"),
      );
    }
  }

  private explain(): void {
    const note = element("p", "rote-empty", "Open a notebook to see its units, graph and flows here.");
    if (this.watcher) {
      note.replaceChildren("Run ", element("code", "", "%load_ext rote_jupyter"), " to start recording.");
    }
    this.workspace.replaceChildren(note);
    this.flows.replaceChildren();
  }
}

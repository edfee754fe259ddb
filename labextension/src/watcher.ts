/** Follows one notebook's workspace, and marks its cells with their units. */

import { CodeCellModel } from "@jupyterlab/cells";
import { Notebook, NotebookActions, NotebookPanel } from "@jupyterlab/notebook";
import { Signal } from "@lumino/signaling";

import { Link } from "./link";
import { Reply } from "./views/host";

const SETTLE_MS = 150;
const WHILE_RUNNING_MS = 1000;

interface State extends Reply {
  /** Changes whenever the side panel should be drawn again. */
  stamp: string;
  badges: Record<string, { text: string; state: string }>;
}

export class Watcher {
  readonly changed = new Signal<Watcher, void>(this);
  readonly link: Link;
  private stamp = "";
  private timer = 0;
  private due = Infinity;
  private asking = false;
  private outdated = false;

  constructor(readonly panel: NotebookPanel) {
    this.link = Link.of(panel.sessionContext);
    this.link.changed.connect(this.soon, this);
    const ours = (notebook: Notebook) => notebook.model === panel.model;
    NotebookActions.executed.connect((_, { notebook }) => ours(notebook) && this.soon(), this);
    NotebookActions.executionScheduled.connect(
      (_, { notebook }) => ours(notebook) && this.after(WHILE_RUNNING_MS),
      this,
    );
    panel.disposed.connect(() => {
      clearTimeout(this.timer);
      Signal.clearData(this);
    });
    this.soon();
  }

  /** However many cells run, at most one question is on its way. */
  soon(): void {
    this.outdated = true;
    this.after(SETTLE_MS);
  }

  private after(delay: number): void {
    const due = performance.now() + delay;
    if (!this.asking && due < this.due) {
      clearTimeout(this.timer);
      [this.timer, this.due] = [window.setTimeout(() => this.refresh(), delay), due];
    }
  }

  private async refresh(): Promise<void> {
    [this.due, this.asking, this.outdated] = [Infinity, true, false];
    const {
      error = "",
      stamp = error,
      badges = {},
    } = (await this.link.ask({
      view: "panel",
      ask: "state",
    })) as Partial<State>;
    this.asking = false;
    if (this.panel.isDisposed) {
      return;
    }
    const cells = this.panel.content.widgets;
    for (const { node, model } of cells) {
      const badge = badges[model.id];
      if (badge) {
        node.style.setProperty("--rote-badge", JSON.stringify(badge.text));
        node.style.setProperty("--rote-badge-letters", String(badge.text.length));
        node.dataset.roteState = badge.state;
      } else {
        delete node.dataset.roteState;
      }
    }
    if (stamp !== this.stamp) {
      this.stamp = stamp;
      this.changed.emit();
    }
    if (this.outdated) {
      this.after(SETTLE_MS);
    } else if (!error && cells.some(({ model }) => (model as CodeCellModel).executionState === "running")) {
      this.after(WHILE_RUNNING_MS);
    }
  }
}

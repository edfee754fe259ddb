/** What views may do to the notebook that holds them. */

import { Cell } from "@jupyterlab/cells";
import { NotebookActions, NotebookPanel } from "@jupyterlab/notebook";

import { Link } from "./link";
import { Host } from "./views/host";

/** `view` names the value in the kernel. `node` is the output, if the view lies in a cell. */
export function hostFor(panel: NotebookPanel, view: string, node?: HTMLElement): Host {
  const notebook = panel.content;
  const own = () => notebook.widgets.find((cell) => node && cell.node.contains(node));
  const run = (cell?: Cell) => cell && void NotebookActions.runCells(notebook, [cell], panel.sessionContext);
  const show = (index: number) => {
    notebook.deselectAll();
    notebook.activeCellIndex = index;
    void notebook.scrollToItem(index, "smart");
  };
  return {
    ask: (question) => Link.of(panel.sessionContext).ask({ view, ...question }),
    rerun: () => run(own()),
    jump(id) {
      const index = notebook.widgets.findIndex((cell) => cell.model.id === id);
      if (index >= 0) {
        show(index);
        panel.activate();
      }
    },
    insert(source, now) {
      const above = own();
      const index = above ? notebook.widgets.indexOf(above) + 1 : notebook.widgets.length;
      notebook.model!.sharedModel.insertCell(index, {
        cell_type: "code",
        source,
        metadata: { trusted: true },
      });
      show(index);
      if (now) {
        run(notebook.widgets[index]);
      }
    },
  };
}

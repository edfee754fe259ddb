import { ILayoutRestorer, JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { INotebookTracker, NotebookPanel } from "@jupyterlab/notebook";
import { LabIcon } from "@jupyterlab/ui-components";

import { crystallize } from "./crystallize";
import { SidePanel } from "./panel";
import { addRenderer } from "./renderer";
import { Watcher } from "./watcher";

const icon = new LabIcon({
  name: "rote:crystal",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <path class="jp-icon3" fill="none" stroke="#616161" stroke-width="1.8" stroke-linejoin="round"
      d="M7 4h10l5 6-10 11L2 10zM2 10h20M10 4l-2 6 4 11 4-11-2-6"/></svg>`,
});

function activate(
  app: JupyterFrontEnd,
  notebooks: INotebookTracker,
  palette: ICommandPalette | null,
  restorer: ILayoutRestorer | null,
): void {
  const watchers = new WeakMap<NotebookPanel, Watcher>();
  const watcherOf = (panel: NotebookPanel) =>
    watchers.get(panel) ?? watchers.set(panel, new Watcher(panel)).get(panel)!;
  const adopt = (panel: NotebookPanel) => {
    addRenderer(panel);
    watcherOf(panel);
  };
  notebooks.forEach(adopt);
  notebooks.widgetAdded.connect((_, panel) => adopt(panel));

  const side = new SidePanel();
  side.title.icon = icon;
  side.title.caption = "Rote";
  app.shell.add(side, "right", { rank: 200 });
  restorer?.add(side, side.id);
  const follow = () => side.follow(notebooks.currentWidget && watcherOf(notebooks.currentWidget));
  notebooks.currentChanged.connect(follow);
  follow();

  app.commands.addCommand("rote:crystallize", {
    label: (args) => (args.isPalette ? "Crystallize Notebook into a Flow…" : "Crystallize"),
    caption: "Turn this notebook's calls into a flow",
    isEnabled: () => notebooks.currentWidget !== null,
    async execute() {
      const panel = notebooks.currentWidget;
      if (panel) {
        await crystallize(panel);
        watcherOf(panel).soon();
      }
    },
  });
  app.commands.addCommand("rote:show-panel", {
    label: "Show Rote Panel",
    execute: () => app.shell.activateById(side.id),
  });
  for (const command of ["rote:crystallize", "rote:show-panel"]) {
    palette?.addItem({ command, category: "Rote", args: { isPalette: true } });
  }
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: "rote-jupyter:plugin",
  description: "The rote side panel, cell badges and live views.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette, ILayoutRestorer],
  activate,
};

export default plugin;

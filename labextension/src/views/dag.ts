/** Pan, zoom, lineage and export, for a graph that the kernel has drawn. */

import { button, complain, copy, element, Host } from "./host";

const MAX_HEIGHT = 460;
/** Below this scale labels cannot be read, so a large graph opens on its start instead of whole. */
const READABLE = 0.62;
const DRAG_PIXELS = 4;
const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [60, 0],
  ArrowRight: [-60, 0],
  ArrowUp: [0, 60],
  ArrowDown: [0, -60],
};

type Fill = (place: Element, html: string) => void;

export function enliven(drawing: SVGSVGElement, host: Host, fill: Fill): void {
  const file = drawing.outerHTML;
  const frame = element("div", "rote rote-graph");
  const stage = element("div", "rote-stage");
  const tools = element("div", "rote-tools");
  const opened = element("div", "rote-opened");
  drawing.replaceWith(frame);
  stage.append(drawing);
  frame.append(stage, tools, opened);
  const camera = new Camera(stage, drawing);

  const mermaid = button("Mermaid", "Copy as a Mermaid flowchart", async () => {
    const reply = await host.ask({ ask: "mermaid" });
    complain(stage, reply.error);
    if (reply.text) {
      await copy(reply.text, mermaid);
    }
  });
  tools.append(
    element("span", "rote-caption", drawing.dataset.caption),
    button("−", "Zoom out", () => camera.zoom(1 / 1.3)),
    button("+", "Zoom in", () => camera.zoom(1.3)),
    button("Fit", "Show the whole graph", () => camera.fit(0)),
    button("SVG", "Download as SVG", () => download(file)),
    mermaid,
  );

  let chosen: SVGElement | null = null;
  async function choose(target: EventTarget | null): Promise<void> {
    const node = (target as Element | null)?.closest<SVGElement>("[data-id]") ?? null;
    chosen = node === chosen ? null : node;
    highlight(drawing, chosen);
    const asked = chosen;
    const reply = asked ? await host.ask({ ask: "node", id: asked.dataset.id }) : {};
    if (chosen === asked) {
      complain(stage, reply.error);
      fill(opened, reply.html ?? "");
    }
  }
  stage.addEventListener("click", (event) => camera.dragged || choose(event.target));
  stage.addEventListener("keydown", (event) => {
    const zoom = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 }[event.key];
    if (event.key === "Enter" || event.key === " ") {
      void choose(event.target);
    } else if (event.key in ARROWS) {
      camera.pan(...ARROWS[event.key]);
    } else if (zoom && !event.ctrlKey && !event.metaKey) {
      camera.zoom(zoom);
    } else {
      return;
    }
    event.preventDefault();
  });
  for (const node of drawing.querySelectorAll("[data-id]")) {
    node.setAttribute("tabindex", "0");
    node.setAttribute("role", "button");
  }
}

/** Light up `chosen`, all that it came from and all that came from it. */
function highlight(drawing: SVGSVGElement, chosen: SVGElement | null): void {
  drawing.classList.toggle("rote-tracing", chosen !== null);
  drawing.querySelectorAll(".lit").forEach((part) => part.classList.remove("lit", "chosen"));
  if (!chosen) {
    return;
  }
  const nodes = new Map(
    [...drawing.querySelectorAll<SVGElement>("[data-id]")].map((n) => [n.dataset.id!, n]),
  );
  for (const [near, far] of [
    ["from", "to"],
    ["to", "from"],
  ]) {
    const leaving = new Map<string, SVGElement[]>([...nodes.keys()].map((id) => [id, []]));
    drawing
      .querySelectorAll<SVGElement>("[data-from]")
      .forEach((e) => leaving.get(e.dataset[near]!)!.push(e));
    const reached = new Set([chosen.dataset.id!]);
    for (const id of reached) {
      nodes.get(id)!.classList.add("lit");
      for (const edge of leaving.get(id)!) {
        edge.classList.add("lit");
        reached.add(edge.dataset[far]!);
      }
    }
  }
  chosen.classList.add("chosen");
}

function download(svg: string): void {
  const href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  Object.assign(document.createElement("a"), { href, download: "dag.svg" }).click();
  URL.revokeObjectURL(href);
}

class Camera {
  /** The last press moved the graph, so its click chooses nothing. */
  dragged = false;
  private x = 0;
  private y = 0;
  private scale = 1;
  private moved = false;
  private size: { width: number; height: number };

  constructor(
    private stage: HTMLElement,
    private drawing: SVGSVGElement,
  ) {
    const { width, height } = drawing.viewBox.baseVal;
    this.size = { width, height };
    stage.style.height = `${Math.min(height, MAX_HEIGHT)}px`;
    drawing.style.display = "none"; // until it is placed, so that its text is laid out only once
    new ResizeObserver(() => this.moved || this.fit(READABLE)).observe(stage);
    stage.addEventListener("pointerdown", (event) => event.button === 0 && this.drag(event));
    stage.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    stage.addEventListener("focusin", (event) => this.reveal(event.target as Element));
  }

  fit(least: number): void {
    const { clientWidth, clientHeight } = this.stage;
    const { width, height } = this.size;
    this.scale = Math.max(Math.min(1, clientWidth / width, clientHeight / height), least, 0.001);
    this.x = Math.max((clientWidth - width * this.scale) / 2, 0);
    this.y = Math.max((clientHeight - height * this.scale) / 2, 0);
    this.draw();
    if (least && clientWidth) {
      this.reveal(this.drawing.querySelector("[data-id]"));
    }
    this.moved = !least;
  }

  pan(dx: number, dy: number): void {
    this.x += dx;
    this.y += dy;
    this.moved = true;
    this.draw();
  }

  zoom(factor: number, x = this.stage.clientWidth / 2, y = this.stage.clientHeight / 2): void {
    const change = Math.min(this.scale * factor, 3) / this.scale;
    this.scale *= change;
    this.pan((x - this.x) * (1 - change), (y - this.y) * (1 - change));
  }

  private draw(): void {
    this.drawing.style.display = "";
    this.drawing.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
  }

  /** A plain wheel still scrolls the notebook; a pinch arrives as Ctrl and wheel. */
  private wheel(event: WheelEvent): void {
    if (event.ctrlKey || event.metaKey) {
      event.preventDefault();
      const box = this.stage.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 300), event.clientX - box.left, event.clientY - box.top);
    }
  }

  private drag(start: PointerEvent): void {
    this.dragged = false;
    let last = start;
    const ended = new AbortController();
    const move = (event: PointerEvent) => {
      this.dragged ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > DRAG_PIXELS;
      if (this.dragged) {
        this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
        last = event;
      }
    };
    window.addEventListener("pointermove", move, ended);
    window.addEventListener("pointerup", () => ended.abort(), ended);
    window.addEventListener("pointercancel", () => ended.abort(), ended);
  }

  private reveal(node: Element | null): void {
    const box = node?.getBoundingClientRect();
    const stage = this.stage.getBoundingClientRect();
    if (box) {
      const dx = Math.max(stage.left - box.left, 0) + Math.min(stage.right - box.right, 0);
      const dy = Math.max(stage.top - box.top, 0) + Math.min(stage.bottom - box.bottom, 0);
      if (dx || dy) {
        this.pan(dx + Math.sign(dx) * 12, dy + Math.sign(dy) * 12);
      }
    }
  }
}

/**
 * Brings the kernel's HTML to life. Markup says what it wants through attributes:
 *
 * - `data-ask`: a question, as JSON. A button asks when pressed, a `details` when first opened, and a
 *   form, with its fields, as it is edited. The reply fills the nearest `data-into` (a selector), or
 *   replaces the nearest `data-replace`.
 * - `data-path`: a field of the unit, to offer as a reference.
 * - `data-copy`, `data-insert` (with `data-run`): a line of code. `data-jump`: a cell's id.
 */

import { enliven } from "./dag";
import { complain, copy, Host, Question } from "./host";

const TYPING_MS = 180;

export function mount(root: HTMLElement, html: string, host: Host): void {
  const live = document.createElement("div");
  live.className = host.insert ? "rote-live rote-in-lab" : "rote-live";
  // Keeps JupyterLab's command-mode keys (Enter, the arrows, "d d") from acting on the notebook.
  live.dataset.lmSuppressShortcuts = "true";
  root.replaceChildren(live);
  const view = new View(host);
  view.fill(live, html);
  live.addEventListener("click", (event) => view.click(event));
  live.addEventListener("toggle", (event) => view.toggle(event.target as HTMLDetailsElement), true);
  live.addEventListener("input", (event) => view.edit((event.target as Element).closest("form"), TYPING_MS));
  live.addEventListener("submit", (event) => {
    event.preventDefault();
    view.edit(event.target as HTMLFormElement, 0);
  });
  live.addEventListener("keydown", (event) => view.key(event));
}

class View {
  /** The latest question for each place, so that a slow reply never covers a newer one. */
  private latest = new WeakMap<Element, Question>();
  private timers = new WeakMap<Element, number>();

  constructor(private host: Host) {}

  fill(place: Element, html: string): void {
    place.innerHTML = html;
    for (const drawing of place.querySelectorAll<SVGSVGElement>("svg.rote-dag")) {
      enliven(drawing, this.host, (place, html) => this.fill(place, html));
    }
    for (const form of place.querySelectorAll<HTMLFormElement>("form[data-eager]")) {
      void this.ask(form);
    }
  }

  click(event: MouseEvent): void {
    const pressed = (event.target as Element).closest<HTMLElement>("button");
    if (!pressed) {
      return;
    }
    const { ask, path, insert, run, jump } = pressed.dataset;
    if (pressed.role === "tab") {
      for (const tab of pressed.parentElement!.children) {
        tab.ariaSelected = String(tab === pressed);
      }
    }
    if (ask) {
      void this.ask(pressed);
    } else if (path) {
      event.preventDefault(); // a key inside a summary must not fold it
      this.pick(pressed, path);
    } else if (pressed.dataset.copy) {
      void copy(pressed.dataset.copy, pressed);
    } else if (insert) {
      this.host.insert?.(insert, run !== undefined);
    } else if (jump) {
      this.host.jump?.(jump);
    }
  }

  toggle(details: HTMLDetailsElement): void {
    if (details.open && details.dataset.ask && !details.querySelector(details.dataset.into!)!.firstChild) {
      void this.ask(details);
    }
  }

  edit(form: HTMLFormElement | null, delay: number): void {
    if (form?.dataset.ask) {
      clearTimeout(this.timers.get(form));
      this.timers.set(
        form,
        window.setTimeout(() => this.ask(form), delay),
      );
    }
  }

  key(event: KeyboardEvent): void {
    const focused = event.target as HTMLElement;
    if (focused.role === "tab" && ["ArrowLeft", "ArrowRight"].includes(event.key)) {
      const next = event.key === "ArrowLeft" ? focused.previousElementSibling : focused.nextElementSibling;
      (next as HTMLElement | null)?.focus();
      (next as HTMLElement | null)?.click();
    }
  }

  private pick(pressed: HTMLElement, path: string): void {
    const card = pressed.closest<HTMLElement>("[data-unit]");
    const bar = card?.querySelector<HTMLElement>(".rote-picked");
    if (!card || !bar) {
      return;
    }
    card.querySelector(".rote-chosen")?.classList.remove("rote-chosen");
    pressed.classList.add("rote-chosen");
    const reference = `${card.dataset.unit}{${path}}`;
    bar.querySelector("code")!.textContent = reference;
    bar.querySelector("button")!.dataset.copy = reference;
    bar.hidden = false;
  }

  private async ask(asker: HTMLElement): Promise<void> {
    clearTimeout(this.timers.get(asker.closest("form") ?? asker)); // this question has the newer fields
    const question: Question = JSON.parse(asker.dataset.ask!);
    const form = asker instanceof HTMLButtonElement && "sendForm" in asker.dataset ? asker.form : asker;
    if (form instanceof HTMLFormElement) {
      question.fields = [...new FormData(form)];
    }
    const { into, replace } = asker.dataset;
    const place = into ? nearest(asker, into) : asker.closest(replace!)!;
    this.latest.set(place, question);
    place.ariaBusy = "true";
    const reply = await this.host.ask(question);
    if (this.latest.get(place) !== question) {
      return;
    }
    place.ariaBusy = null;
    complain(place, reply.error);
    if (reply.html !== undefined) {
      const focused = place.contains(document.activeElement) ? identity(document.activeElement!) : null;
      const holder = into ? place : document.createElement("div");
      this.fill(holder, reply.html);
      const controls = [...holder.querySelectorAll<HTMLElement>(":is(button, input):enabled")];
      const next = controls.find((control) => identity(control) === focused) ?? controls[0];
      if (!into) {
        place.replaceWith(...holder.childNodes);
      }
      if (focused !== null) {
        next?.focus({ preventScroll: true });
      }
    }
    if (reply.rerun) {
      this.host.rerun?.();
    }
  }
}

/** The first match inside the closest ancestor that holds one. */
function nearest(from: Element, selector: string): Element {
  return from.querySelector(selector) ?? nearest(from.parentElement!, selector);
}

/** Tells a control from its neighbours, so that the keyboard keeps its place when they are drawn again. */
function identity(control: Element): string {
  return ["title", "name", "value"].map((name) => control.getAttribute(name)).join();
}

/** What a view needs from whatever shows it: JupyterLab with this extension, or an ipywidget anywhere else. */

export type Question = { ask: string; [argument: string]: unknown };

/** The kernel builds all markup, from templates that escape. `text` and `error` are never markup. */
export interface Reply {
  html?: string;
  text?: string;
  error?: string;
  /** The cell that showed the view should run again. */
  rerun?: boolean;
}

export interface Host {
  ask(question: Question): Promise<Reply>;
  insert?(code: string, run: boolean): void;
  rerun?(): void;
  jump?(cellId: string): void;
}

export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className: string,
  text = "",
): HTMLElementTagNameMap[K] {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export function button(text: string, title: string, act: () => void): HTMLButtonElement {
  return Object.assign(element("button", "rote-button", text), { type: "button", title, onclick: act });
}

/** Show an error in the card that holds `near`, or with no message take the last one away. */
export function complain(near: Element, message?: string): void {
  const card = near.closest(".rote");
  card?.querySelector(":scope > .rote-complaint")?.remove();
  if (message) {
    card?.append(Object.assign(element("div", "rote-complaint", message), { role: "alert" }));
  }
}

export async function copy(text: string, from: HTMLElement): Promise<void> {
  const label = (from.dataset.label ??= from.textContent ?? "");
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    return complain(from, "The browser keeps the clipboard from this page. Select the text and copy it.");
  }
  from.textContent = "Copied";
  setTimeout(() => (from.textContent = label), 1200);
}

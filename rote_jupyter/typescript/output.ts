/** What a flow gives to each of its three audiences: a person, a log, and a program. */

import { print } from "./json.ts";

export type Mode = "human" | "summary" | "json";
export type Settings = { mode: Mode; marker?: string; bridge?: Address; pins?: Record<string, string> };
export type Address = { port: number; token: string };

/** Set by the prelude that rote loads before the flow. */
export const settings: Settings = (globalThis as { __rote?: Settings }).__rote ?? { mode: "human" };

const text = (value: unknown) => typeof value === "string" ? value : JSON.stringify(value, null, 2) ?? "";

export class FlowOutput {
  /** The script's arguments, without `--output`. */
  static readonly args: string[] = [...Deno.args];
  static readonly mode: Mode = settings.mode;
  readonly mode: Mode = settings.mode;

  /** Add to what `--output=human` prints. */
  human(...values: unknown[]): void {
    this.#give("human", values.map(text).join(" "));
  }

  /** The one line that `--output=summary` prints. */
  summary(line: unknown): void {
    this.#give("summary", text(line).replace(/\s*\n\s*/g, " "));
  }

  /** What `--output=json` prints, and what a flow that calls this one receives. */
  result(value: unknown): void {
    this.#give("json", JSON.stringify(value, null, 2) ?? "null");
  }

  json(value: unknown): void {
    this.result(value);
  }

  /** One value for every audience. */
  emit(value: unknown): void {
    this.human(value);
    this.result(value);
  }

  answer({ summary, details, data }: { summary?: unknown; details?: unknown; data?: unknown }): void {
    for (const part of [summary, details].flat()) if (part !== undefined) this.human(part);
    if (summary !== undefined) this.summary(summary);
    if (data !== undefined) this.result(data);
  }

  /** Public plays call this. A run's status comes from its steps alone. */
  setRunStatus(_status: string): void {}

  #give(mode: Mode, line: string): void {
    // With a marker, rote reads all three from stdout and chooses later.
    if (settings.marker) print(`${settings.marker}${JSON.stringify([mode, line.toWellFormed()])}\n`);
    else if (mode === this.mode) print(`${line}\n`);
  }
}

/** What a play's body imports as `__ROTE_PRESENTATION_SDK__`: the finished run, and `FlowOutput`. */

// deno-lint-ignore-file no-explicit-any

import { parseJson } from "./json.ts";

export { parseJson };
export { FlowOutput } from "./output.ts";

export type Status = "completed" | "restored" | "partial" | "skipped" | "failed" | "blocked";
export type Step = { name: string; definition: any; outcome: { status: Status; output: any } };
export type Output = { shape: string; response_id: number; duration: number; body: any; items?: any[] };

export class PresentationContext {
  readonly flow!: { name: string; description: string };
  readonly run!: { run_id: string; started_at: string; total_duration: number; status: string };
  readonly params!: Readonly<Record<string, any>>;
  readonly steps!: Record<string, Step>;
  /** The value of each reference under the frontmatter's `selections`. */
  readonly selections!: Record<string, any>;

  constructor(input: any) {
    Object.assign(this, input, { params: Object.freeze(input.params) });
  }

  step = (name: string): Step => {
    if (Object.hasOwn(this.steps, name)) return this.steps[name];
    throw new Error(`${this.flow.name} has no step ${name}. It has: ${Object.keys(this.steps).join(", ")}.`);
  };

  /** The output of a step that completed, was restored, or partly succeeded. */
  requireAvailable = (name: string): Output => {
    const { status, output } = this.step(name).outcome;
    return status === "partial" ? output.output : this.requireCompleted(name);
  };

  requireCompleted = (name: string): Output => {
    const { status, output } = this.step(name).outcome;
    if (status === "completed" || status === "restored") return output;
    throw new StepUnavailable(`Step ${name} has no value: its status is ${status}.`);
  };
}

export class StepUnavailable extends Error {
  override name = "StepUnavailable";
}

export async function loadPresentationContext(): Promise<PresentationContext> {
  const path = Deno.env.get("ROTE_PRESENTATION_INPUT");
  if (!path) {
    throw new Error("This is a play's presentation. Give it `steps`, and run it with `rote flow run`.");
  }
  return new PresentationContext(parseJson(await Deno.readTextFile(path)));
}

export const stepName = <Name extends string>(name: Name): Name => name;
export const isProcessExecBody = (body: any): boolean => body?.kind === "process.exec";
export const isBrowserBody = (body: any): boolean => `${body?.kind}`.startsWith("browser");

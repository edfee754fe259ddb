/** The script SDK. Each method is one request to rote, which guards, sends, redacts and records. */

// deno-lint-ignore-file no-explicit-any

import { ask, RoteError } from "./bridge.ts";
import { parseJson } from "./json.ts";
import { settings } from "./output.ts";

export { parseJson, RoteError };
export { FlowOutput } from "./output.ts";

export type CallOptions = { name?: string; nonce?: string; again?: boolean; pages?: "all" | "first" };
export type Task = {
  label: string;
  status: "running" | "completed" | "failed";
  result?: Unit;
  error?: Error;
};
type Exec = { argv: unknown[]; deps?: unknown; [field: string]: unknown };

/** Marks text as holding references, such as `@1{.id}` or `$owner`. Any other text is sent as it is. */
export const ref = (text: string) => ({ "\0ref": text });

/** A recorded response. */
export class Unit {
  readonly id: number;
  readonly workspace: string;
  readonly status: number | null;
  /** A next page exists. `{ pages: "all" }` fetches them all. */
  readonly morePages: boolean;
  readonly #payload: string;

  constructor(facts: any) {
    this.id = facts.id;
    this.workspace = facts.workspace;
    this.status = facts.status;
    this.morePages = facts.more_pages;
    this.#payload = facts.payload;
    if (facts.notice) console.error(`@${this.id}: ${facts.notice}`);
  }

  /** A fresh copy of what the API sent, without MCP's envelope. */
  get body(): any {
    return parseJson(this.#payload);
  }

  /** A field of this unit as an argument, so that the call which takes it records an edge. */
  ref(path = ".") {
    return ref(`@${this.id < 0 ? "part" : ""}${this.id}{${path}}`); // inside a run, calls have no address
  }

  toJSON(): unknown {
    return this.body;
  }
}

export class Query {
  constructor(private source: Record<string, unknown>, private filters: string[] = []) {}

  select(jq: string): Query {
    return new Query(this.source, [...this.filters, jq]);
  }

  /** The one result; none, or several, is an error. */
  async execute(): Promise<any> {
    const { value, text } = await ask("query", { ...this.source, filters: this.filters });
    // `.content[0].text` of a REST response arrives parsed. A flow written for MCP parses it again.
    if (text && value && typeof value === "object") {
      Object.defineProperty(value, Symbol.toPrimitive, { value: () => JSON.stringify(value) });
    }
    return value;
  }

  /** Every result. */
  async all(): Promise<any[]> {
    return (await ask("query", { ...this.source, filters: this.filters, every: true })).value;
  }
}

export class TaskQueue {
  readonly tasks: Task[] = [];
  #running: Promise<unknown>[] = [];

  add(label: string, work: Promise<Unit>): Promise<Task> {
    const task: Task = { label, status: "running" };
    const done = work.then(
      (result) => Object.assign(task, { status: "completed", result }),
      (error) => {
        Object.assign(task, { status: "failed", error });
        throw error;
      },
    );
    this.tasks.push(task);
    this.#running.push(done);
    return done;
  }

  async waitAll(): Promise<Task[]> {
    await Promise.all(this.#running);
    return this.tasks;
  }
}

export class Adapter {
  constructor(private rote: Rote, readonly id: string) {}

  /** Checks that the adapter is installed and that its credential is at hand. */
  initSession(): Promise<{ endpoint: string; fingerprint: string }> {
    return ask("init_session", { workspace: this.rote.name, adapter: this.id });
  }

  /** The tools that best match `intent`, each with its schema. */
  probe(intent: string, limit: number | { limit?: number } = 5): Promise<any[]> {
    return ask("probe", {
      adapter: this.id,
      intent,
      limit: typeof limit === "number" ? limit : limit.limit ?? 5,
    });
  }

  call(tool: string, args: unknown = {}, options: CallOptions = {}): Promise<Unit> {
    const named = Object.prototype.toString.call(args) === "[object Object]";
    const params = named ? args : args === null ? {} : { __requestBody__: args };
    return this.rote.step("adapter", { endpoint: `adapter/${this.id}`, method: tool, params }, options);
  }

  /** Starts the call at once. Await it for its task, or await `tasks.waitAll()` for several. */
  callBg(
    tool: string,
    args: unknown = {},
    options: CallOptions & { queue?: TaskQueue; label?: string } = {},
  ) {
    return (options.queue ?? this.rote.tasks).add(options.label ?? tool, this.call(tool, args, options));
  }
}

export class Rote {
  readonly tasks = new TaskQueue();

  /** With no name, the workspace of the current directory. */
  constructor(readonly name: string | null = null) {}

  static async workspace(name?: string): Promise<Rote> {
    return new Rote(await ask("open", { workspace: name ?? null }));
  }

  static exit(code = 0): never {
    Deno.exit(code);
  }

  get executor(): Rote {
    return this;
  }

  adapter(id: string): Adapter {
    return new Adapter(this, id.replace(/^adapter\//, ""));
  }

  query(unit: Unit | number | string): Query {
    const own = unit instanceof Unit;
    return new Query({ workspace: own ? unit.workspace : this.name, unit: own ? unit.id : unit ?? null });
  }

  extractContent(unit: Unit): any {
    return unit.body;
  }

  /** Sets workspace variables. Those that calls use, as `ref("$name")`, become a flow's parameters. */
  async set(variables: Record<string, unknown>): Promise<void> {
    await ask("set", { workspace: this.name, variables });
  }

  /** A call of any step type, with its fields as in a flow file. */
  async step(type: string, fields: object, options: CallOptions = {}): Promise<Unit> {
    const { name, nonce, again, pages } = options;
    return new Unit(await ask("call", { workspace: this.name, type, fields, name, nonce, again, pages }));
  }

  /** Runs a program. An exit status other than 0 is a result here, not an error. */
  async exec({ deps: _, ...fields }: Exec) {
    const unit = new Unit(await ask("exec", { workspace: this.name, fields }));
    const body = unit.body;
    return Object.assign(unit, {
      stdout: { text: (): Promise<string> => Promise.resolve(body.stdout.text) },
      stderr: { text: (): Promise<string> => Promise.resolve(body.stderr.text) },
      exit: (): Promise<any> => Promise.resolve(body.status.exit),
      files: (): Promise<any[]> => Promise.resolve(body.files),
    });
  }

  /** One after the other. */
  async execMany(programs: Exec[]) {
    const done = [];
    for (const program of programs) done.push(await this.exec(program));
    return done;
  }
}

/** Every call is recorded whether or not this is called; it only opens the workspace. */
export async function initAutoTracking(executor: Rote): Promise<void> {
  await ask("open", { workspace: executor.name });
}

/** The fingerprint that the script's frontmatter pins. */
export function getExpectedFingerprint(endpoint: string): string | null {
  return settings.pins?.[endpoint.replace(/^adapter\//, "")] ?? null;
}

export class AdapterChecker {
  /** Throws unless the adapter is installed with that fingerprint: by default, the frontmatter's. */
  static checkEndpoint(endpoint: string, expected?: string | null): Promise<any> {
    return ask("check", { adapter: endpoint, expected: expected ?? getExpectedFingerprint(endpoint) });
  }

  checkEndpoint = AdapterChecker.checkEndpoint;
}

/** Checks each adapter's fingerprint and credential, and gives the adapters by endpoint. */
export async function runPreflight(rote: Rote, wanted: { adapters: (string | { endpoint: string })[] }) {
  const adapters: Record<string, Adapter> = {};
  for (const one of wanted.adapters) {
    const endpoint = typeof one === "string" ? one : one.endpoint;
    await AdapterChecker.checkEndpoint(endpoint);
    const adapter = rote.adapter(endpoint);
    await adapter.initSession();
    adapters[endpoint] = adapters[`adapter/${adapter.id}`] = adapter;
  }
  return { adapters };
}

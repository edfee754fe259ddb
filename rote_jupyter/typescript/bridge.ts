/** The line to the `rote` process that started this script: one JSON line out, one back. */

// deno-lint-ignore-file no-explicit-any

import { parseJson } from "./json.ts";
import { settings } from "./output.ts";

const CONNECTIONS = 32;

/** `code` is what `rote --json` prints as `error`. Details, such as `nonce_token`, are properties too. */
export class RoteError extends Error {
  override name = "RoteError";
  readonly code: string;
  [detail: string]: any;

  constructor({ message, ...details }: { error: string; message: string }) {
    super(message);
    Object.assign(this, details);
    this.code = details.error;
    this.stack = `${this.name}: ${message}`; // the SDK's own frames tell the user nothing
  }
}

const idle: Deno.TcpConn[] = [];
const waiting: (() => void)[] = [];
let busy = 0;

export async function ask(operation: string, fields: Record<string, unknown>): Promise<any> {
  if (busy >= CONNECTIONS) await new Promise<void>((resume) => waiting.push(resume));
  else busy++;
  try {
    const connection = idle.pop() ?? await connect();
    await write(connection, JSON.stringify({ operation, ...fields }, withBytes));
    const reply = parseJson(await readLine(connection));
    idle.push(connection);
    if (reply.failure) throw new RoteError(reply.failure);
    return reply.value;
  } finally {
    const next = waiting.shift();
    if (next) next();
    else busy--;
  }
}

function withBytes(_key: string, value: unknown): unknown {
  const bytes = value instanceof ArrayBuffer ? new Uint8Array(value) : value;
  if (!(bytes instanceof Uint8Array)) return value;
  return { "\0bytes": btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
}

async function connect(): Promise<Deno.TcpConn> {
  if (!settings.bridge) throw new Error("The rote SDK needs rote: start this script with `rote deno run`.");
  const connection = await Deno.connect({ hostname: "127.0.0.1", port: settings.bridge.port });
  connection.setNoDelay(true);
  await write(connection, settings.bridge.token);
  return connection;
}

async function write(connection: Deno.TcpConn, line: string): Promise<void> {
  let bytes = new TextEncoder().encode(`${line}\n`);
  while (bytes.length) bytes = bytes.subarray(await connection.write(bytes));
}

async function readLine(connection: Deno.TcpConn): Promise<string> {
  const decoder = new TextDecoder(), buffer = new Uint8Array(65536);
  let line = "";
  while (true) {
    const count = await connection.read(buffer);
    if (count === null) throw new Error("The rote process that started this script has gone.");
    line += decoder.decode(buffer.subarray(0, count), { stream: true });
    if (buffer[count - 1] === 10) return line;
  }
}

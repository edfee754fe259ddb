/** JSON with exact integers: one that a `number` cannot hold is a `bigint`. */

// deno-lint-ignore-file no-explicit-any

// A body may hold a bigint anywhere, and a flow's own JSON.stringify must not throw on it.
Object.defineProperty(BigInt.prototype, "toJSON", {
  value(this: bigint) {
    return (JSON as any).rawJSON(this.toString());
  },
  configurable: true,
  writable: true,
});

export function parseJson(text: string): any {
  // A reviver makes parsing many times slower, and an inexact integer has at least 16 digits.
  return /(?:^|[\s:,[])-?\d{16}/.test(text) ? JSON.parse(text, exact) : JSON.parse(text);
}

function exact(_key: string, value: unknown, context?: { source?: string }): unknown {
  const inexact = typeof value === "number" && !Number.isSafeInteger(value);
  return inexact && /^-?\d+$/.test(context!.source!) ? BigInt(context!.source!) : value;
}

/** Unbuffered, so that nothing is lost to `Deno.exit`. */
export function print(text: string): void {
  let bytes = new TextEncoder().encode(text);
  while (bytes.length) bytes = bytes.subarray(Deno.stdout.writeSync(bytes));
}

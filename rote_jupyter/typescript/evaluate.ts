/** A local JSON adapter's `typescript` tool: the module named on the command line, applied to stdin. */

import { parseJson, print } from "./json.ts";

const data = parseJson(await new Response(Deno.stdin.readable).text());
Object.assign(globalThis, { data });
console.log = console.info = console.debug = console.error;
const found = (await import(Deno.args[0])).default;
print(JSON.stringify(await (typeof found === "function" ? found(data) : found)) ?? "null");

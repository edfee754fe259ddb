/** Loaded before every flow: takes rote's settings, and puts the SDK's names in scope. */

const settings = JSON.parse(Deno.env.get("ROTE_SDK")!);
Deno.env.delete("ROTE_SDK"); // the programs that a script starts get no line to rote
Object.assign(globalThis, { __rote: settings });

if (!settings.bridge) {
  // These write to disk, and need no permission to.
  for (const name of ["localStorage", "caches"]) Reflect.deleteProperty(globalThis, name);
}
Object.assign(globalThis, await (settings.bridge ? import("./mod.ts") : import("./presentation.ts")));

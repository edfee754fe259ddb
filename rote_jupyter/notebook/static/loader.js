// Shows the static form at once, and the live one when the kernel has sent the code for it.
async function render({ model, el }) {
  el.innerHTML = model.get("still");
  const waiting = new Map();
  model.on("msg:custom", ({ serial, reply }) => {
    waiting.get(serial)?.(reply);
    waiting.delete(serial);
  });
  const ask = (question) =>
    new Promise((resolve) => {
      const serial = Math.random().toString(36);
      waiting.set(serial, resolve);
      model.send({ serial, question });
    });
  // Only an answer is shared: a request to a kernel that has gone would hold up every later view.
  const code = globalThis.roteCode ? Promise.resolve(globalThis.roteCode) : ask({ ask: "code" });
  code.then(async ({ script, style }) => {
    globalThis.roteCode ??= { script, style };
    globalThis.roteViews ??= import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
    (await globalThis.roteViews).mount(el, model.get("live").html ?? model.get("still"), { ask });
    el.append(Object.assign(document.createElement("style"), { textContent: style }));
  });
}
export default { render };

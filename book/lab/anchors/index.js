// GitHub and the site call the heading "Shafer, 1976" #shafer-1976, and JupyterLab calls it #Shafer,-1976.
// This gives every heading the first name too, so that one link works in all three.

(() => {
  const UNNAMED = ".jp-RenderedMarkdown :is(h1, h2, h3, h4):not(:has(.book-anchor))";

  function nameOf(heading) {
    const hyphenated = heading.textContent.trim().toLowerCase().replaceAll(" ", "-");
    const name = hyphenated.replace(/[^\p{L}\p{N}_-]/gu, "");
    return encodeURIComponent(name); // JupyterLab does not decode a link's fragment
  }

  function addAnchors(changes) {
    for (const { target } of changes) {
      for (const heading of target.querySelectorAll(UNNAMED)) {
        const anchor = document.createElement("span");
        anchor.className = "book-anchor";
        anchor.dataset.jupyterId = nameOf(heading);
        heading.prepend(anchor);
      }
    }
  }

  // A notebook that a link opens looks for the heading before it has drawn its cells, and gives up.
  async function followAgain(app, { id, args, result }) {
    if (id !== "rendermime:handle-local-link" || !args.id) return;
    await result;
    const anchor = `[data-jupyter-id="${CSS.escape(args.id.slice(1))}"]`;
    const isTarget = (tab) => tab.context?.path === args.path && tab.node.querySelector(anchor);
    for (let tries = 0; tries < 100; tries++) {
      const tab = [...app.shell.widgets("main")].find(isTarget);
      if (tab) return tab.setFragment(args.id);
      await new Promise((resume) => setTimeout(resume, 100));
    }
  }

  function activate(app) {
    new MutationObserver(addAnchors).observe(document.body, { childList: true, subtree: true });
    app.commands.commandExecuted.connect((_, command) => followAgain(app, command));
  }

  const plugin = { id: "anchors:plugin", autoStart: true, activate };

  // What JupyterLab asks of a prebuilt extension. This one imports nothing, and so needs no bundler.
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB.anchors = { init() {}, get: async () => () => plugin };
})();

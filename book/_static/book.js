// Whatever is wider than the page says so, a search finds a page by its title first, and a downloaded notebook's
// links lead back to the book, also where that was opened from disk.

const FIGURES = ".cell_output img, img[src$='.png']";
const SMALLEST_FIGURE = 0.72; // of its own width. Its labels are then about 10 pixels high.
const SMALLEST_EQUATION = 0.75;
const RELATIVE_LINK = /\]\(([\w./]+)\.(?:md|ipynb)(#[^)\s]*)?\)/g;

function boxAround(element) {
  const box = document.createElement("div");
  element.before(box);
  box.append(element);
  tellWhenWide(box, box);
}

// `box` scrolls, and the hint stands above `frame`.
function tellWhenWide(box, frame) {
  box.classList.add("sideways");
  const hint = document.createElement("div");
  hint.className = "sideways-hint";
  hint.textContent = "Scroll sideways for the rest →";
  frame.before(hint);

  const update = () => {
    const overflows = box.scrollWidth > box.clientWidth + 1;
    hint.hidden = !overflows;
    box.tabIndex = overflows ? 0 : -1;
    box.classList.toggle("more", box.scrollLeft + box.clientWidth < box.scrollWidth - 1);
  };
  const observer = new ResizeObserver(update);
  observer.observe(box);
  observer.observe(box.firstElementChild ?? box);
  box.addEventListener("scroll", update);
}

function keepLegible(figure) {
  const limit = () => (figure.style.minWidth = `${Math.min(SMALLEST_FIGURE * figure.naturalWidth, 640)}px`);
  figure.addEventListener("load", limit);
  limit();
}

function fitEquations() {
  for (const equation of document.querySelectorAll("div.math")) {
    equation.style.fontSize = "";
    const needed = equation.querySelector("mjx-math")?.offsetWidth ?? 0;
    const share = (0.98 * equation.parentElement.clientWidth) / needed;
    if (share < 1) equation.style.fontSize = `${Math.max(share, SMALLEST_EQUATION)}em`;
  }
}

function linkToBook(link, page, section) {
  const address = new URL(`${page}.html`, location.href).href;
  return `](${address.replaceAll("(", "%28").replaceAll(")", "%29")}${section ?? ""})`;
}

function saveSource(name, text) {
  const linked = text.replace(RELATIVE_LINK, linkToBook);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([linked], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
}

function downloadThroughScript(event) {
  event.preventDefault();
  const script = document.createElement("script");
  script.src = `${event.currentTarget.href}.js`;
  document.head.append(script);
}

function tuneSearch() {
  Scorer.title = 30; // at Sphinx's 15, every method called `score` outranks the pages about scores
  const textOf = Search.htmlToText;
  Search.htmlToText = (html, anchor) => textOf(html, anchor || "article"); // without the theme's menus
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(`article :is(${FIGURES})`).forEach(keepLegible);
  document.querySelectorAll(`article :is(table, div.math, ${FIGURES})`).forEach(boxAround);
  document.querySelectorAll("article pre").forEach((code) => tellWhenWide(code, code.parentElement));
  for (const button of document.querySelectorAll("a.btn-download-source-button")) {
    button.addEventListener("click", downloadThroughScript);
  }
  if (window.Scorer) tuneSearch();
});
window.addEventListener("load", () => window.MathJax?.startup?.promise.then(fitEquations));
window.addEventListener("resize", fitEquations);

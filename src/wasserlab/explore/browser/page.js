// The page: it sends what the visitor does, and shows the view that the server describes.

const SILENCE_MS = 15_000;
const MOVED_ON = "This answer starts from the question's own settings. Its button brings them back.";

/** The conversation with the server. `show` is called whenever there is something new to show. */
function connect(model, show, onSend) {
  const waiting = new Map();
  const page = {
    view: model.news.view,
    sent: model.news.view.answered,
    gesture: 0,
    sentIn: 0,
    lost: false,
    silent: false,
    activity: null,
    uploads: Promise.resolve(),
    answered: () => page.view.answered >= page.sent,
    drawn: () => page.answered() && !page.view.stale.includes("reading"),
    announce(label, share) {
      page.activity = label && [label, share];
      show();
    },
    /** Resolves once the server has answered. `source` is the figure that was pointed at, if any. */
    send(message, source) {
      if (page.lost) return new Promise(() => {});
      onSend(source);
      const number = ++page.sent;
      page.sentIn = page.gesture;
      model.send_msg({...message, number});
      setTimeout(() => {
        page.silent = page.view.answered < number;
        if (page.silent) show();
      }, SILENCE_MS);
      show();
      return new Promise((resolve) => waiting.set(number, resolve));
    },
  };
  model.on("news.view", () => {
    if (page.lost) return;
    [page.view, page.silent] = [model.news.view, false];
    page.sent = Math.max(page.sent, page.view.answered);
    if (page.view.download && waiting.has(page.view.answered)) save(page.view.download);
    for (const [number, resolve] of waiting)
      if (number <= page.view.answered && waiting.delete(number)) resolve();
    show();
  });
  model.document?.on_event("connection_lost", () => {
    page.lost = true;
    show();
  });
  return page;
}

function figureFor(name, plot, root) {
  const toggle = (label, className, onToggle) => {
    const button = element("button", {ariaPressed: "false", className: `toggle-${className}`}, label);
    button.onclick = () => {
      button.ariaPressed = String(figure.classList.toggle(className));
      onToggle?.();
    };
    return button;
  };
  const enlarge = toggle("⤢", "large", () => root.classList.toggle("one-figure"));
  const explain = toggle("?", "explained");
  enlarge.ariaLabel = enlarge.title = "Enlarge this figure, or put it back";
  explain.ariaLabel = explain.title = "How to read this figure";
  const figure = element(
    "figure",
    {className: `figure-${name}`},
    element("div", {className: "plot"}, plot),
    element("div", {className: "corner"}, explain, enlarge),
    element("figcaption"),
  );
  root.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && figure.classList.contains("large")) enlarge.click();
  });
  return figure;
}

function codeDialog() {
  const code = element("pre", {tabIndex: 0});
  const copy = element("button", {}, "Copy");
  copy.onclick = () => {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(code.textContent).catch(() => {});
  };
  const close = element("button", {onclick: () => dialog.close()}, "Close");
  const words = "Paste this into a notebook to get the page's numbers at the current settings.";
  const dialog = element("dialog", {}, element("p", {}, words), code, copy, close);
  return [element("button", {onclick: () => dialog.showModal()}, "Show the code"), dialog, code];
}

function alertFor(page) {
  if (page.lost)
    return [
      "The connection to the server was lost, so the controls are switched off. ",
      element("a", {href: location.href}, "Reload the page"),
    ];
  if (page.silent) return ["The server, or the notebook's kernel, is not answering."];
  return page.view.warning ? [page.view.warning] : [];
}

export function render({model}) {
  const {question, notebook, grid, presets, ownsAddress} = model.outline;
  // A zoom belongs to the result that it was made on, but a visitor may zoom in order to point.
  const page = connect(model, show, (source) => {
    for (const figure of figures.values()) if (figure !== source) unzoom(figure);
  });
  const record = ownsAddress ? followHistory(page) : () => {};
  const root = element("div", {className: `page ${ownsAddress ? "whole-screen" : "in-cell"}`});
  const part = (className, tag = "div", more = {}) => element(tag, {className, ...more});
  const [controls, actions, lesson] = [part("controls"), part("actions"), part("lesson")];
  const [drops, formula, status] = [part("drops", "fieldset"), part("formula"), part("status")];
  const [cautions, notes, table] = [part("cautions"), part("notes", "ul"), part("rows", "table")];
  const [alert, sentence] = [part("note", "div", {role: "alert"}), part("", "div", {role: "status"})];
  const reading = element("div", {className: "reading"}, sentence, cautions);
  const moved = element("p", {className: "moved"}, MOVED_ON);
  const [showCode, dialog, code] = codeDialog();

  const plots = model.get_child("figures");
  const figures = new Map(grid.flat().map((name, i) => [name, figureFor(name, plots[i], root)]));
  const rows = grid.map((names) =>
    element("div", {className: "row"}, ...names.map((name) => figures.get(name))),
  );
  for (const figure of figures.values()) {
    followClicks(figure, page);
    followDrags(figure, page);
  }
  const buttons = presets.map((name) =>
    element("button", {className: "preset", onclick: () => ask(name)}, name),
  );
  // The question may lie below the end of a short screen.
  const reveal = () => lesson.scrollIntoView({block: "nearest"});
  model.on("after_render", () => page.view.lesson && reveal());
  const ask = (preset) => page.send({preset}).then(reveal);
  const inputs = element("fieldset", {}, actions, controls);
  inputs.append(element("h3", {}, "Questions to try"), ...buttons, lesson);
  // The fieldset must not scroll itself: Chromium puts it back to its top when a figure is rebuilt.
  const side = element("div", {className: "side"}, inputs);
  const source = notebook ? `Notebook: ${notebook}` : "";
  const figureGrid = element("div", {className: "figures"}, ...rows);
  const sections = part("sections");
  const details = element("div", {className: "details"}, table, notes, sections);
  root.append(
    element("header", {}, element("h2", {}, question), status, element("span", {}, source), showCode),
    alert,
    side,
    element("div", {className: "main"}, drops, reading, figureGrid, details, formula),
    dialog,
  );
  for (const type of ["pointerdown", "keydown"])
    root.addEventListener(type, (event) => event.repeat || page.gesture++, true);

  function showState(view) {
    showControls(controls, view.controls, page);
    if (!page.lost) record(view.address);
    code.textContent = view.code;
    showCode.hidden = !view.code;
    for (const button of buttons) button.ariaPressed = String(button.textContent === view.lesson?.[0]);
    fill(lesson, view.lesson?.slice(0, 3), ([, question, answer]) => [
      element("p", {}, question),
      element("details", {ontoggle: reveal}, element("summary", {}, "Show the answer"), answer, moved),
    ]);
    moved.hidden = Boolean(view.lesson?.[3]);
    fill(actions, view.actions, (all) =>
      all.map(([act, enabled]) =>
        element("button", {disabled: !enabled, onclick: () => page.send({act})}, act),
      ),
    );
    root.classList.toggle("with-files", Boolean(view.drops));
    fill(drops, view.drops, (all) => all.map((each) => dropArea(each, page)));
    for (const [name, figure] of figures) {
      fill(figure.lastChild, view.guides[name], (words) => [words]);
      for (const use of ["click", "drag"])
        figure.classList.toggle(use, view.pointer?.[0] === name && view.pointer[1] === use);
    }
  }

  function showResult(view) {
    const isStale = (name) => page.lost || !page.answered() || view.stale.includes(name);
    if (sentence.textContent !== view.reading) sentence.textContent = view.reading;
    for (const each of [reading, details]) each.classList.toggle("stale", isStale("reading"));
    for (const [name, figure] of figures) {
      figure.classList.toggle("stale", isStale(name));
      figure.classList.toggle("absent", view.absent.includes(name));
      figure.style.setProperty("--tall", `${view.tall[name] ?? 0}px`);
    }
    fill(cautions, view.cautions, (all) => all.map((text) => element("p", {}, `Caution: ${text}`)));
    fill(sections, view.sections, (all) => all.map(reportSection));
    fill(notes, view.notes, (all) => all.map((text) => element("li", {}, text)));
    fill(table, view.table, (all) =>
      all.map((row, i) => element("tr", {}, ...row.map((x) => element(i ? "td" : "th", {}, x)))),
    );
  }

  function show() {
    const {view, lost} = page;
    // A view that answers an older message would move a control back under the visitor's hand.
    if (page.answered() || lost) showState(view);
    showResult(view);
    inputs.disabled = drops.disabled = lost;
    fill(alert, [lost, page.silent, view.warning], () => alertFor(page));
    const busy = !lost && Boolean(view.progress || !page.answered() || page.activity);
    root.ariaBusy = String(busy);
    fill(status, busy && (page.activity ?? view.progress ?? ["Computing", 0]), ([label, value]) => [
      element("label", {}, element("progress", {value}), ` ${label}`),
    ]);
  }

  const showFormula = () => (formula.innerHTML = model.formula);
  model.on("formula", showFormula);
  showFormula();
  show();
  return root;
}

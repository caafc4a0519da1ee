// Sending files to the server, and saving what it sends back.

const PIECE_BYTES = 1_500_000;

function asBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** Send files piece by piece. The server checks every limit, and lists the files that it kept. */
async function upload(area, files, page) {
  let continued = false;
  for (const file of files) {
    for (let start = 0; start === 0 || start < file.size; start += PIECE_BYTES) {
      page.announce(`Sending ${file.name}`, start / (file.size || 1));
      const data = await asBase64(file.slice(start, start + PIECE_BYTES));
      const piece = {first: start === 0, last: start + PIECE_BYTES >= file.size};
      const drop = {continued, more: file !== files.at(-1)};
      await page.send({upload: area, name: file.name, size: file.size, data, ...drop, ...piece});
      continued = true;
      if (page.view.receiving !== file.name) break;
    }
  }
}

/** A place to drop files, with the list of those that the server holds. */
function dropArea({area, label, help, files}, page) {
  const take = (chosen) => {
    const copy = [...chosen];
    page.uploads = page.uploads
      .then(() => upload(area, copy, page))
      .catch((error) => page.send({unreadable: error.message}))
      .finally(() => page.announce(null));
  };
  const input = element("input", {type: "file", multiple: true});
  input.onchange = () => {
    take(input.files);
    input.value = "";
  };
  const rows = files.map((name) => {
    const onclick = () => page.send({remove: area, names: [name]});
    return element("li", {}, name, element("button", {onclick, ariaLabel: `Remove ${name}`}, "×"));
  });
  const removeAll = () => page.send({remove: area, names: files});
  const count = element("p", {hidden: files.length < 2}, `${files.length} files`);
  count.append(element("button", {onclick: removeAll, ariaLabel: `Remove all: ${label}`}, "Remove all"));
  const ondrop = (event) => {
    event.preventDefault();
    take(event.dataTransfer.files);
  };
  return element(
    "div",
    {className: `drop drop-${area}`, ondrop, ondragover: (event) => event.preventDefault()},
    element("label", {}, element("b", {}, label), ` ${help} `, element("u", {}, "Browse"), input),
    count,
    element("ul", {}, ...rows),
  );
}

// The blocks of a report's section, as report.py prepares them.
const BLOCKS = {
  paragraph: (text) => element("p", {}, text),
  facts: (facts) => element("p", {}, facts.map(([name, value]) => `${name}: ${value}`).join("; ")),
  table(rows) {
    const line = (row, i) => element("tr", {}, ...row.map(([x]) => element(i ? "td" : "th", {}, x)));
    return element("div", {}, element("table", {className: "rows"}, ...rows.map(line)));
  },
};

/** The words and tables of one section of a report. */
function reportSection([heading, blocks]) {
  const content = blocks.map(([kind, block]) => BLOCKS[kind](block));
  return element("section", {}, element("h3", {}, heading), ...content);
}

function save({name, text}) {
  element("a", {href: URL.createObjectURL(new Blob([text])), download: name}).click();
}

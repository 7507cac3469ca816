// Draws each Plotly figure. Plotly's menus need a mouse and its legend crowds a phone, so both become plain HTML.
(() => {
  const PRINTED_WIDTH = 675; // pixels between the margins of A4
  const PRINTED_HALF = 320;
  const DASHES = { dash: "6 4", dot: "2 3", dashdot: "7 3 2 3" };
  const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };
  const asText = (label) => label.replace(/&(lt|gt|amp);/g, (entity) => ENTITIES[entity]);

  function shape(tag, attributes) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  }

  function legendEntry(trace) {
    const swatch = shape("svg", { "aria-hidden": true });
    const line = { x2: "100%", y1: "50%", y2: "50%", "stroke-width": 2.5 };
    swatch.append(
      trace.line
        ? shape("line", { ...line, stroke: trace.line.color, "stroke-dasharray": DASHES[trace.line.dash] ?? "" })
        : shape("circle", { cx: "50%", cy: "50%", r: 5, fill: trace.marker.color }),
    );
    const entry = document.createElement("span");
    entry.append(swatch, asText(trace.name));
    return entry;
  }

  function modelMenu(menu, onChange) {
    const select = document.createElement("select");
    select.append(...menu.buttons.map((button) => new Option(asText(button.label))));
    select.selectedIndex = menu.active;
    select.addEventListener("change", () => onChange(menu.buttons[select.selectedIndex].args[0]));
    const label = document.createElement("label");
    label.append("Model ", select);
    return label;
  }

  function draw(chart) {
    const plot = chart.querySelector(".plot");
    const { data, layout } = JSON.parse(chart.querySelector("script").textContent);
    const [menu] = layout.updatemenus ?? [];
    const legend = Object.assign(document.createElement("div"), { className: "legend" });
    const fillLegend = () =>
      legend.replaceChildren(...plot.data.filter((trace) => trace.name && trace.visible !== false).map(legendEntry));
    const hasOwnLegend = "ownLegend" in chart.dataset;
    if (!hasOwnLegend) Object.assign(layout, { showlegend: false, margin: { l: 10, r: 15, t: 10, b: 10 } });
    // Without dragging, a swipe that starts on a figure scrolls the page.
    Object.assign(layout, { updatemenus: [], dragmode: false });
    plot.style.height = `${layout.height}px`;
    Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true });
    if (hasOwnLegend) return;
    chart.append(legend);
    fillLegend();
    if (menu?.buttons.length > 1) chart.prepend(modelMenu(menu, (view) => Plotly.restyle(plot, view).then(fillLegend)));
  }

  document.querySelectorAll(".chart").forEach(draw);

  // A figure does not follow the paper's width by itself, and closed parts would be left out.
  const plots = document.querySelectorAll(".plot");
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = document.querySelectorAll("details:not([open])");
    for (const part of opened) part.open = true;
    for (const plot of plots) Plotly.relayout(plot, { width: plot.closest(".pair") ? PRINTED_HALF : PRINTED_WIDTH });
  });
  addEventListener("afterprint", () => {
    for (const part of opened) part.open = false;
    for (const plot of plots) Plotly.relayout(plot, { width: null, autosize: true });
  });
})();

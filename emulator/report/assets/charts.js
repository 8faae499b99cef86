"use strict";
// What drover's charts share, and its line charts. Text from a run reaches the
// page only through textContent and fillText, so it can never become markup.
const drover = (() => {
  const colour = name => getComputedStyle(document.documentElement).getPropertyValue("--" + name).trim();
  const number = (x, digits = 3) => x.toLocaleString("en", Math.abs(x) >= 10 ** digits ? {maximumFractionDigits: 0} : {maximumSignificantDigits: digits});

  function add(parent, tag, className = "", text = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), {className, textContent: text}));
  }

  // duration writes seconds as days, hours, minutes and seconds, down to a precision.
  function duration(seconds, precision = seconds / 100) {
    if (seconds > 0 && seconds < 1 && precision < 0.1) return number(seconds * 1000) + " ms";
    const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
    const decimals = Math.min(6, Math.max(0, Math.ceil(-Math.log10(precision) - 1e-9)));
    const finest = units.find(([size]) => size <= precision)?.[0] ?? 10 ** -decimals;
    let rest = Math.round(seconds / finest) * finest;
    const parts = [];
    for (const [size, name] of units) {
      const amount = size === 1 ? +rest.toFixed(decimals) : Math.floor(rest / size + 1e-9);
      if (amount > 0) parts.push(amount + " " + name);
      rest -= amount * size;
    }
    return parts.join(" ") || "0";
  }

  function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return [1, 2, 5, 10].map(m => m * power).find(step => step >= least);
  }

  const clockSteps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

  // ticks returns at most about count round values of a scale, with their labels.
  function ticks(low, high, count, scale = "") {
    const least = (high - low) / Math.max(count, 1);
    let step = scale === "count" ? Math.max(1, roundStep(least)) : roundStep(least);
    if (scale === "duration" && least > 1) step = clockSteps.find(s => s >= least) ?? 86400 * roundStep(least / 86400);
    const values = [];
    for (let i = Math.ceil(low / step - 1e-9); i * step <= high + step * 1e-9; i++) values.push(i * step + 0);
    return values.map(value => ({value, label: scale === "duration" ? duration(value, step) : number(value, 9)}));
  }

  // canvas adds a canvas that is redrawn when its width changes, and whose
  // explain(x, y) gives the text of its tooltip.
  function canvas(parent, label, height, draw, explain) {
    const frame = add(parent, "div", "plot"), element = add(frame, "canvas"), tip = add(frame, "div", "tip");
    element.setAttribute("role", "img");
    element.setAttribute("aria-label", label);
    tip.hidden = true;
    let drawnWidth;
    function redraw() {
      const width = drawnWidth = frame.clientWidth, tall = height();
      element.style.height = tall + "px";
      element.width = width * devicePixelRatio;
      element.height = tall * devicePixelRatio;
      const ctx = element.getContext("2d");
      ctx.scale(devicePixelRatio, devicePixelRatio);
      ctx.font = "12px " + getComputedStyle(element).fontFamily;
      ctx.textBaseline = "middle";
      draw(ctx, width, tall);
    }
    element.addEventListener("pointermove", event => {
      tip.textContent = event.buttons ? "" : explain(event.offsetX, event.offsetY) ?? "";
      tip.hidden = !tip.textContent;
      tip.style.left = Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24)) + "px";
      tip.style.top = Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4) + "px";
    });
    element.addEventListener("pointerleave", () => tip.hidden = true);
    new ResizeObserver(() => frame.clientWidth !== drawnWidth && requestAnimationFrame(redraw)).observe(frame);
    return {frame, element, redraw};
  }

  function text(ctx, string, x, y, align, fill = colour("soft")) {
    ctx.textAlign = align;
    ctx.fillStyle = fill;
    ctx.fillText(string, x, y);
  }

  // grid draws the lines and labels of both axes of a box.
  function grid(ctx, box, xTicks, toX, yTicks, toY) {
    const line = colour("line");
    for (const {value, label} of xTicks) {
      const x = Math.round(toX(value)), half = ctx.measureText(label).width / 2;
      ctx.fillStyle = line;
      ctx.fillRect(x, box.top, 1, box.bottom - box.top + 4);
      text(ctx, label, Math.min(x, box.right + 10 - half), box.bottom + 14, "center");
    }
    for (const {value, label} of yTicks) {
      ctx.fillStyle = line;
      ctx.fillRect(box.left, Math.round(toY(value)), box.right - box.left, 1);
      text(ctx, label, box.left - 8, toY(value), "right");
    }
  }

  function legend(parent, entries) {
    for (const [name, fill] of entries) {
      const entry = add(parent, "span");
      add(entry, "i").style.background = fill;
      entry.append(name);
    }
  }

  function range(values, pad) {
    const low = Math.min(...values), high = Math.max(...values), room = (high - low || Math.abs(high) || 1) * pad;
    return [Math.max(low - room, Math.min(low, 0)), high + room];
  }

  // labelMarks writes each mark in the nearest spot that no line or other mark crosses.
  function labelMarks(ctx, box, dots, strokes) {
    const taken = [];
    for (const dot of dots.filter(dot => dot.mark)) {
      const half = ctx.measureText(dot.mark).width / 2 + 3;
      const spots = [[0, 17], [0, -17], [half + 8, -12], [-half - 8, 12], [half + 8, 12], [-half - 8, -12], [0, -34], [0, 34]].map(([dx, dy]) =>
        ({x: Math.min(Math.max(dot.px + dx, box.left + half), box.right - half), y: dot.py + dy, half}));
      const clashes = spot => (spot.y > box.bottom - 7 || spot.y < 7 ? 100 : 0) +
        100 * taken.filter(other => Math.abs(other.x - spot.x) < other.half + half && Math.abs(other.y - spot.y) < 14).length +
        strokes.filter(([x, y]) => Math.abs(x - spot.x) < half && Math.abs(y - spot.y) < 9).length;
      const spot = spots.reduce((best, spot) => clashes(spot) < clashes(best) ? spot : best);
      taken.push(spot);
      Object.assign(ctx, {strokeStyle: colour("paper"), lineWidth: 4, lineJoin: "round", textAlign: "center"}).strokeText(dot.mark, spot.x, spot.y);
      text(ctx, dot.mark, spot.x, spot.y, "center", dot.fill);
    }
  }

  // lines draws a chart of report's type chart.
  function lines(parent, chart) {
    const fill = series => colour("series-" + series.colour % 6), points = chart.series.flatMap(series => series.points);
    legend(add(parent, "div", "legend"), chart.series.map(series => [series.name, fill(series)]));
    const logarithmic = chart.x.scale === "log-duration", least = Math.min(3600, ...points.map(p => p.x || Infinity));
    const warp = logarithmic ? x => Math.log1p(x / least) : x => x;
    const [left, right] = range(points.map(p => warp(p.x)), 0.02), [low, high] = range(points.map(p => p.y), 0.1);
    let dots = [];
    function draw(ctx, width, height) {
      const yTicks = ticks(low, high, 7).map(({value, label}) => ({value, label: chart.y.prefix + label}));
      const box = {left: 12 + Math.max(...yTicks.map(tick => ctx.measureText(tick.label).width)), right: width - 10, top: 6, bottom: height - 44};
      const toX = x => box.left + (warp(x) - left) / (right - left) * (box.right - box.left);
      const toY = y => box.bottom - (y - low) / (high - low) * (box.bottom - box.top);
      const xTicks = logarithmic
        ? [0, 1, 5, 15, 60, 300, 900, 3600, 10800, 43200].filter(s => (s === 0 || s >= least) && warp(s) >= left && warp(s) <= right).map(value => ({value, label: duration(value, 1)}))
        : ticks(left, right, width / 70, chart.x.scale);
      grid(ctx, box, xTicks, toX, yTicks, toY);
      text(ctx, chart.x.label, (box.left + box.right) / 2, height - 8, "center");
      dots = [];
      const strokes = [];
      for (const series of chart.series) {
        const own = series.points.map(p => ({...p, px: toX(p.x), py: toY(p.y), fill: fill(series)}));
        ctx.strokeStyle = ctx.fillStyle = fill(series);
        ctx.lineWidth = 2;
        ctx.setLineDash(series.dashed ? [6, 5] : []);
        ctx.beginPath();
        own.forEach((dot, i) => {
          ctx.lineTo(dot.px, dot.py);
          const last = own[i - 1] ?? dot;
          for (let f = 0; f < 1; f += 0.05) strokes.push([dot.px + f * (last.px - dot.px), dot.py + f * (last.py - dot.py)]);
        });
        ctx.stroke();
        ctx.setLineDash([]);
        for (const dot of series.dashed ? [] : own) {
          ctx.beginPath();
          ctx.arc(dot.px, dot.py, dot.mark ? 4.5 : own.length < 16 ? 3 : 0, 0, 2 * Math.PI);
          ctx.fillStyle = dot.mark ? colour("paper") : dot.fill;
          ctx.fill();
          if (dot.mark) ctx.stroke();
        }
        dots.push(...own);
      }
      labelMarks(ctx, box, dots, strokes);
    }
    function explain(x, y) {
      const distance = dot => Math.hypot(dot.px - x, dot.py - y);
      return dots.filter(dot => distance(dot) < 30).sort((a, b) => distance(a) - distance(b))[0]?.tip;
    }
    canvas(parent, `${chart.y.label} against ${chart.x.label.toLowerCase()}`, () => 330, draw, explain).redraw();
  }

  return {add, canvas, colour, duration, grid, legend, lines, number, text, ticks};
})();

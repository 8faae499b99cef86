"use strict";
// schedule draws report's type Schedule as a Gantt chart and, on the same time
// axis, the busy nodes. It returns a function that replaces the data. The data may
// add start_s, where the view begins, and origin_ms, to show times on the wall clock.
// onTask, if given, is called with the id of a task that is clicked.
drover.schedule = (parent, first, onTask) => {
  const {add, canvas, colour, duration, grid, legend, number, text, ticks} = drover;
  const [FROM, LENGTH, TASK, NODE, ROW, ROWS, LANE, KIND, END, VALUES] = Array(10).keys();
  const kinds = [["On a private node", "private"], ["On a rented node", "rented"], ["Moved home", "home"], ["Cut short", "bad"]];
  // More arrows than this hide the schedule; the colour of a bar still shows its move.
  const maxArrows = 200;
  const gutter = 96, top = 18, axisHeight = 26, poolGap = 8;

  let data, firstRented, stacked, zoom = null, box, busy;
  const view = () => zoom ?? {from: data.start_s ?? 0, until: data.end_s || 1, row: 0, rows: Math.max(data.rows.length, 1)};
  const rowHeight = () => Math.min(stacked ? 60 : 34, Math.max(stacked ? 520 : 440, Math.min(view().rows * 2, 720)) / view().rows);
  const split = () => firstRented > view().row && firstRented < view().row + view().rows;
  const toX = time => box.left + (time - view().from) / (view().until - view().from) * (box.right - box.left);
  const toTime = x => view().from + (x - box.left) / (box.right - box.left) * (view().until - view().from);
  const toY = row => top + (row - view().row) * rowHeight() + (split() && row >= firstRented ? poolGap : 0);
  const toRow = y => view().row + (y - top - (split() && y >= toY(firstRented) ? poolGap : 0)) / rowHeight();
  const date = time => new Date(data.origin_ms + Math.round(time * 1000));
  const moment = time => data.origin_ms ? date(time).toLocaleString("sv") : duration(time, (view().until - view().from) / 1000);

  function timeTicks() {
    const {from, until} = view(), count = (box.right - box.left) / (from > 0 ? 130 : 90);
    if (!data.origin_ms) return ticks(from, until, count, "duration");
    const local = data.origin_ms / 1000 - date(until).getTimezoneOffset() * 60, step = (until - from) / count;
    const clock = {hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...(step <= 30 && {second: "2-digit"}), ...(step <= 0.5 && {fractionalSecondDigits: 3})};
    return ticks(from + local, until + local, count, "duration").map(({value}) =>
      ({value: value - local, label: date(value - local).toLocaleString("en", value % 86400 ? clock : {month: "short", day: "numeric"})}));
  }

  // extent returns the top and height of the bar that begins at index i.
  function extent(i, tall = rowHeight(), y = toY(data.bars[i + ROW])) {
    const lane = data.bars[i + LANE];
    if (lane < 0) return [y, tall * data.bars[i + ROWS]];
    const share = tall / data.rows[data.bars[i + ROW]].lanes;
    return [y + lane * share, share];
  }

  function drawRowLabels(ctx) {
    const {row: first, rows} = view(), last = Math.min(first + rows, data.rows.length);
    if (rowHeight() >= 9) {
      ctx.save();
      if (rowHeight() < 13) ctx.font = ctx.font.replace("12px", "10px");
      for (let row = first; row < last; row++) {
        let label = data.rows[row].label;
        while (ctx.measureText(label).width > gutter - 10) label = "…" + label.slice(2);
        text(ctx, label, gutter - 8, toY(row) + rowHeight() / 2, "right");
      }
      ctx.restore();
      return;
    }
    for (const [from, until, name] of [[first, Math.min(last, firstRented), "private"], [Math.max(first, firstRented), last, "rented"]]) {
      if (until <= from) continue;
      text(ctx, `${number(until - from)} ${name}`, gutter - 12, toY(from) + (until - from) * rowHeight() / 2, "right");
      ctx.fillStyle = colour(name);
      ctx.fillRect(gutter - 6, toY(from), 2, (until - from) * rowHeight());
    }
  }

  // drawBars returns the bars that have room for a label.
  function drawBars(ctx) {
    const {bars, leases} = data, {from, until} = view(), tall = rowHeight(), ys = data.rows.map((_, row) => toY(row));
    const scale = (box.right - box.left) / (until - from), fills = kinds.map(([, name]) => colour(name));
    const snap = y => tall >= 2 ? Math.round(y) : y;
    function fill(start, end, y, height) {
      const x = box.left + (Math.max(start, from) - from) * scale, width = (Math.min(end, until) - Math.max(start, from)) * scale;
      const gap = height >= 6 ? 1 : 0, upper = height >= 2 ? snap(y) : y;
      ctx.fillRect(x, upper, width > 5 ? width - gap : width, (height >= 2 ? snap(y + height) - upper : height) - gap);
      return [x, width];
    }
    ctx.fillStyle = colour("idle");
    for (let i = 0; i < leases.length; i += 3) {
      if (leases[i] < until && leases[i + 1] > from) fill(leases[i], leases[i + 1], ys[leases[i + 2]], tall);
    }
    const labels = [];
    for (let kind = 0; kind < kinds.length; kind++) {
      ctx.fillStyle = fills[kind];
      // Slivers that follow each other in a lane are filled as one, which is quicker and leaves no seams.
      const strips = new Map();
      for (let i = 0; i < bars.length && bars[i + FROM] < until; i += VALUES) {
        const end = bars[i + FROM] + bars[i + LENGTH];
        if (bars[i + KIND] !== kind || end <= from) continue;
        const [y, height] = extent(i, tall, ys[bars[i + ROW]]);
        if (height < 6 && bars[i + LENGTH] * scale < 4) {
          const strip = strips.get(y);
          if (strip?.[3] === height && (bars[i + FROM] - strip[1]) * scale < 0.05) {
            strip[1] = Math.max(strip[1], end);
            continue;
          }
          if (strip) fill(...strip);
          strips.set(y, [bars[i + FROM], end, y, height]);
          continue;
        }
        const [x, width] = fill(bars[i + FROM], end, y, height);
        if (height >= 15 && width > 24) labels.push([i, x + width / 2, y + height / 2, width]);
      }
      for (const strip of strips.values()) fill(...strip);
    }
    ctx.fillStyle = colour("soft");
    for (const y of stacked && tall >= 20 ? ys.slice(1) : []) ctx.fillRect(box.left, Math.round(y) - 1, box.right - box.left, 0.4);
    return labels;
  }

  // drawLabels comes after the arrows, and clears them from behind each label.
  function drawLabels(ctx, labels) {
    const {bars} = data, inks = [colour("ink"), colour("paper")], fills = kinds.map(([, name]) => colour(name));
    for (const [i, x, y, width] of labels) {
      const task = bars[i + TASK], label = [data.names[task], String(data.ids[task])].find(name => name && ctx.measureText(name).width < width - 10);
      if (!label) continue;
      const half = ctx.measureText(label).width / 2 + 1;
      ctx.fillStyle = fills[bars[i + KIND]];
      ctx.fillRect(x - half, y - 7, 2 * half, 13);
      text(ctx, label, x, y, "center", inks[bars[i + KIND] >> 1]);
    }
  }

  // drawMoves returns how many moves are in view.
  function drawMoves(ctx) {
    const {moves} = data, {from, until} = view(), visible = [];
    const middle = bar => { const [y, height] = extent(bar * VALUES); return y + Math.min(height, rowHeight()) / 2; };
    for (let i = 0; i < moves.length; i += 4) {
      if (moves[i] >= from && moves[i] <= until) visible.push(i);
    }
    ctx.strokeStyle = ctx.fillStyle = colour("ink");
    ctx.globalAlpha = visible.length > 60 ? 0.5 : 0.8;
    for (const i of visible.length > maxArrows ? [] : visible) {
      const x = Math.round(toX(moves[i])) + 0.5, start = middle(moves[i + 1]), end = middle(moves[i + 2]), back = end + Math.sign(start - end) * 6;
      ctx.stroke(new Path2D(`M${x} ${start}V${back}`));
      ctx.fill(new Path2D(`M${x} ${end}L${x - 3} ${back}h6zM${x - 2} ${start}a2 2 0 1 0 0 -.01z`));
    }
    ctx.globalAlpha = 1;
    return visible.length;
  }

  function drawFaults(ctx) {
    const visible = data.faults.filter(fault => fault.at_s >= view().from && fault.at_s <= view().until);
    ctx.fillStyle = colour("bad");
    for (const fault of visible) {
      const x = Math.round(toX(fault.at_s)), struck = fault.row >= view().row && fault.row < view().row + view().rows;
      ctx.fill(new Path2D(`M${x + 0.5} ${top - 3}l-5 -9h10z`));
      if (visible.length > maxArrows) continue;
      for (let y = top; y < (struck ? toY(fault.row) : box.bottom); y += 6) ctx.fillRect(x, y, 1, 3);
      const lasts = Math.min(toX(fault.until_s), box.right) - x;
      ctx.globalAlpha = struck ? 0.25 : 0.07;
      ctx.fillRect(x, struck ? toY(fault.row) : top, lasts, struck ? rowHeight() : box.bottom - top);
      ctx.globalAlpha = 1;
      if (struck) ctx.fillRect(x - 1, toY(fault.row), 3, Math.max(rowHeight(), 3));
    }
  }

  function drawGantt(ctx, width, height) {
    box = {left: gutter, right: width - 10, top, bottom: height - axisHeight};
    grid(ctx, box, timeTicks(), toX, []);
    drawRowLabels(ctx);
    ctx.save();
    ctx.clip(new Path2D(`M${box.left} ${top}H${box.right}V${box.bottom}H${box.left}z`));
    const labels = drawBars(ctx), moves = drawMoves(ctx);
    drawLabels(ctx, labels);
    ctx.restore();
    drawFaults(ctx);
    hint.textContent = moves > maxArrows ? `Drag to zoom in, and the ${number(moves)} moves show as arrows.` : moves ? "Arrows are moves. Drag to zoom in." : "Drag to zoom in.";
    reset.hidden = !zoom;
  }

  // barAt returns the index at which the bar under a point begins, or -1.
  function barAt(x, y) {
    const {bars} = data, time = toTime(x), row = Math.floor(toRow(y)), reach = toTime(x + 1) - time;
    for (let i = 0; i < bars.length && bars[i + FROM] <= time + reach && x >= box.left && y < box.bottom; i += VALUES) {
      if (bars[i + FROM] + bars[i + LENGTH] < time || row < bars[i + ROW] || row >= bars[i + ROW] + bars[i + ROWS]) continue;
      const [upper, height] = extent(i);
      if (y >= upper - 0.5 && y <= upper + height + 0.5) return i;
    }
    return -1;
  }

  function explainGantt(x, y) {
    if (y < top) {
      return data.faults.filter(fault => Math.abs(toX(fault.at_s) - x) < 6).slice(0, 8).map(fault => `${fault.label} at ${moment(fault.at_s)}`).join("\n");
    }
    const {bars, moves} = data, i = barAt(x, y);
    if (i < 0) return x < box.left ? data.rows[Math.floor(toRow(y))]?.label : "";
    const task = bars[i + TASK], node = bar => data.nodes[bars[bar * VALUES + NODE]];
    const lines = [`Task ${data.ids[task]} ${data.names[task]}`, `on ${node(i / VALUES)} for ${duration(bars[i + LENGTH])}`, `from ${moment(bars[i + FROM])}`];
    for (let m = 0; m < moves.length; m += 4) {
      if (moves[m + 2] * VALUES === i) lines.push(`came from ${node(moves[m + 1])}` + (moves[m + 3] ? `, down for ${duration(moves[m + 3] / 1000)}` : ""));
    }
    return [...lines, data.ends[bars[i + END]]].join("\n");
  }

  // meanBusy returns the mean number of busy private and rented nodes in each column.
  function meanBusy(columns) {
    const {bars} = data, {from, until} = view(), scale = columns / (until - from);
    const sums = [new Float64Array(columns + 2), new Float64Array(columns + 2)], covered = new Float64Array(data.rows.length).fill(from);
    function step(sum, time, by) {
      const x = (time - from) * scale, column = Math.floor(x);
      sum[column] += by * (column + 1 - x);
      sum[column + 1] += by * (x - column);
    }
    for (let i = 0; i < bars.length && bars[i + FROM] < until; i += VALUES) {
      const end = Math.min(bars[i + FROM] + bars[i + LENGTH], until);
      for (let row = bars[i + ROW]; row < bars[i + ROW] + bars[i + ROWS]; row++) {
        if (end <= covered[row]) continue;
        step(sums[+(row >= firstRented)], Math.max(bars[i + FROM], covered[row]), 1);
        step(sums[+(row >= firstRented)], covered[row] = end, -1);
      }
    }
    return sums.map(sum => { let level = 0; return sum.slice(0, columns).map(change => Math.max(0, level += change)); });
  }

  function drawBusy(ctx, width, height) {
    const area = {left: gutter, right: width - 10, top: 10, bottom: height - axisHeight}, columns = Math.max(1, area.right - area.left);
    const [own, rented] = busy = meanBusy(columns), peak = Math.max(1, firstRented, ...own.map((count, x) => count + rented[x]));
    const level = count => area.bottom - count / peak * (area.bottom - area.top);
    grid(ctx, area, timeTicks(), toX, ticks(0, peak, 5, "count"), level);
    for (const [name, count] of [["rented", x => own[x] + rented[x]], ["private", x => own[x]]]) {
      ctx.fillStyle = colour(name);
      for (let x = 0; x < columns; x++) ctx.fillRect(area.left + x, level(count(x)), 1, area.bottom - level(count(x)));
    }
    if (firstRented === 0) return;
    ctx.fillStyle = colour("ink");
    for (let x = area.left; x < area.right; x += 7) ctx.fillRect(x, Math.round(level(firstRented)), 4, 1);
  }

  function explainBusy(x) {
    const [own, rented] = busy.map(counts => counts[Math.floor(x - gutter)]?.toFixed(1));
    return own && `${+own} private and ${+rented} rented nodes busy\nat ${moment(toTime(x))}`;
  }

  // zoomByDragging selects a time and, where rows are too thin to read, the rows too.
  function zoomByDragging({frame, element}, withRows) {
    const brush = add(frame, "div", "brush");
    brush.hidden = true;
    element.style.cursor = "crosshair";
    element.addEventListener("dblclick", () => show(null));
    element.addEventListener("pointerdown", down => {
      element.setPointerCapture(down.pointerId);
      const start = [down.offsetX, down.offsetY], within = (a, b, low, high) => [Math.max(Math.min(a, b), low), Math.min(Math.max(a, b), high)];
      function selection(event) {
        const rows = withRows && rowHeight() < 9 && Math.abs(event.offsetY - start[1]) > 24;
        return [...within(start[0], event.offsetX, box.left, box.right), ...(rows ? within(start[1], event.offsetY, top, box.bottom) : [0, element.clientHeight - axisHeight]), rows];
      }
      element.onpointermove = event => {
        const [left, right, upper, lower] = selection(event);
        Object.assign(brush.style, {left: left + "px", width: right - left + "px", top: upper + "px", height: lower - upper + "px"});
        brush.hidden = false;
      };
      element.onpointerup = element.onpointercancel = event => {
        element.onpointermove = element.onpointerup = element.onpointercancel = null;
        brush.hidden = true;
        const [left, right, upper, lower, rows] = selection(event), row = Math.floor(toRow(upper));
        const clicked = event.type === "pointerup" && withRows && right - left < 5 ? barAt(...start) : -1;
        if (clicked >= 0) onTask?.(data.ids[data.bars[clicked + TASK]]);
        if (event.type === "pointercancel" || right - left < 5 || toTime(right) - toTime(left) < data.end_s * 1e-8) return;
        show({...view(), from: toTime(left), until: toTime(right), ...(rows && {row, rows: Math.max(1, Math.round(toRow(lower)) - row)})});
      };
    });
  }

  const key = add(parent, "div", "legend"), swatches = add(key, "span", "swatches"), hint = add(key, "span", "hint"), reset = add(key, "button", "", "Show all");
  const gantt = canvas(parent, "Which task ran on which node, and when", () => Math.round(top + view().rows * rowHeight() + (split() ? poolGap : 0) + axisHeight), drawGantt, explainGantt);
  add(parent, "h3", "", "Busy nodes");
  add(parent, "p", "hint", "Private nodes below, rented ones above. The dashed line is the number of private nodes.");
  const load = canvas(parent, "Busy private and rented nodes over time", () => 160, drawBusy, explainBusy);
  zoomByDragging(gantt, true);
  zoomByDragging(load, false);
  reset.onclick = () => show(null);

  function show(next) {
    zoom = next;
    gantt.redraw();
    load.redraw();
  }

  function update(next) {
    if (next.rows.length < data?.rows.length) zoom = null;
    data = next;
    firstRented = data.rows.filter(row => !row.rented).length;
    stacked = data.rows.some(row => row.lanes > 1);
    const present = new Set();
    for (let i = KIND; i < data.bars.length; i += VALUES) present.add(data.bars[i]);
    const entries = kinds.filter((_, kind) => present.has(kind));
    if (data.leases.length) entries.push(["Paid for, idle", "idle"]);
    swatches.replaceChildren();
    legend(swatches, entries.map(([name, fill]) => [name, colour(fill)]));
    if (data.faults.length) add(add(swatches, "span"), "span", "bad", "▼ ").after("Fault");
    show(zoom);
  }
  update(first);
  return update;
};

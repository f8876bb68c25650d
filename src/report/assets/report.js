// Draws the page's figures, one on each canvas. A figure has a `type`, which names one of `drawers`,
// and may have the axes `x` and `y`, each {label, min, max, log, ticks: [{value, label}]}.
"use strict";

const palette = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#7f7f7f"];
const colour = (i) => palette[i % palette.length];
const ink = "#1d2733";

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.color = "#556372";
Chart.defaults.borderColor = "#e8ecf1";
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.font.size = 11;

// With enough digits to tell it from a value `step` away.
function numberText(value, step) {
  if (Math.abs(value) < 1e-6 * step) return "0";
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(step)) + 2;
  const rounded = Number(value.toPrecision(Math.min(Math.max(digits || 3, 1), 15)));
  const plain = Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e7;
  return plain ? String(rounded) : rounded.toExponential();
}

function scale({ label, min, max, log, ticks, ...more } = {}) {
  const options = {
    type: log ? "logarithmic" : "linear",
    min,
    max,
    title: { display: Boolean(label), text: label, padding: 2 },
    ticks: {
      maxTicksLimit: 6,
      maxRotation: 0,
      includeBounds: false,
      callback: (value, i, all) =>
        numberText(value, log || all.length < 2 ? Math.abs(value) : all[1].value - all[0].value),
    },
    ...more,
  };
  if (ticks) {
    options.afterBuildTicks = (axis) => (axis.ticks = ticks.map(({ value }) => ({ value })));
    options.ticks = { maxRotation: 70, callback: (value, i) => ticks[i].label };
  }
  return options;
}

const pairs = (xs, ys) => ys.map((y, i) => ({ x: xs[i], y }));
const line = (data, borderColor, more) =>
  ({ data, borderColor, showLine: true, borderWidth: 1.5, pointRadius: 0, pointHitRadius: 0, ...more });
const dots = (data, backgroundColor, pointRadius, more) =>
  ({ data, backgroundColor, pointRadius, pointBorderWidth: 0, ...more });

// `paint(context, xScale, yScale, area)` draws what the datasets cannot.
function plot(canvas, { x, y }, datasets, { paint, padding } = {}) {
  const painter = {
    id: "painter",
    beforeDatasetsDraw({ ctx, scales, chartArea }) {
      ctx.save();
      if (paint) paint(ctx, scales.x, scales.y, chartArea);
      ctx.restore();
    },
  };
  const tooltip = { callbacks: { label: ({ raw }) => `${raw.label ?? ""} ${raw.x}, ${raw.y}` } };
  return new Chart(canvas, {
    type: "scatter",
    data: { datasets },
    options: {
      layout: { padding },
      scales: { x: scale(x), y: scale(y) },
      plugins: { legend: { display: false }, tooltip },
    },
    plugins: [painter],
  });
}

// The colour at `position` in [0, 1] along evenly spaced stops.
function blend(stops, position) {
  const at = Math.min(Math.floor(position * (stops.length - 1)), stops.length - 2);
  const share = position * (stops.length - 1) - at;
  return stops[at].map((part, i) => part + share * (stops[at + 1][i] - part));
}
const rising = [[252, 250, 225], [161, 218, 180], [65, 182, 196], [44, 110, 176], [18, 26, 96]];
const cyclic = [[70, 60, 150], [40, 160, 190], [235, 225, 130], [215, 85, 70], [70, 60, 150]];
const masked = [205, 208, 212];

function image(width, height, colourAt) {
  const pixels = new ImageData(width, height);
  for (let i = 0; i < width * height; i++) pixels.data.set([...colourAt(i), 255], 4 * i);
  const sheet = Object.assign(document.createElement("canvas"), { width, height });
  sheet.getContext("2d").putImageData(pixels, 0, 0);
  return sheet;
}

const drawers = {
  // axes: two or three names; paths: [{line, dots}], each a list of values for every axis.
  sphere(canvas, { axes, paths }) {
    canvas.parentNode.style.height = "440px";
    const flat = axes.length < 3;
    let [turn, tilt] = [0.6, 0.4];
    // To the right, upwards and towards the viewer.
    const view = ([x, y, z]) => {
      if (flat) return [x, y, 1];
      const near = x * Math.cos(turn) + y * Math.sin(turn);
      const right = y * Math.cos(turn) - x * Math.sin(turn);
      return [right, z * Math.cos(tilt) - near * Math.sin(tilt), z * Math.sin(tilt) + near * Math.cos(tilt)];
    };
    const pointsOf = (lists) => lists[0].map((_, i) => lists.map((values) => values[i]));
    const ring = (place) => Array.from({ length: 73 }, (_, i) => place((i * Math.PI) / 36));
    const wires = [];
    for (let k = 0; k < 6 && !flat; k++) {
      const [c, s] = [Math.cos((k * Math.PI) / 6), Math.sin((k * Math.PI) / 6)];
      wires.push(ring((a) => [c * Math.cos(a), s * Math.cos(a), Math.sin(a)]));
      wires.push(ring((a) => [s * Math.cos(a), s * Math.sin(a), c]));
    }
    const paint = (context, x, y, area) => {
      const radius = 0.43 * Math.min(area.width, area.height);
      const middle = [area.left + area.width / 2, area.top + area.height / 2];
      // What lies behind is drawn faintly.
      const place = (point) => {
        const [right, up, near] = view(point);
        context.globalAlpha = near < 0 ? 0.3 : 1;
        return [middle[0] + radius * right, middle[1] - radius * up];
      };
      const trace = (points, strokeStyle, lineWidth) =>
        points.slice(1).forEach((point, i) => {
          Object.assign(context, { strokeStyle, lineWidth }).beginPath();
          context.moveTo(...place(points[i]));
          context.lineTo(...place(point));
          context.stroke();
        });
      context.strokeStyle = "#8794a1";
      context.beginPath();
      context.arc(...middle, radius, 0, 7);
      context.stroke();
      for (const wire of wires) trace(wire, "#cfd6de", 1);
      paths.forEach((path, j) => {
        trace(pointsOf(path.line), colour(j), 2);
        context.fillStyle = colour(j);
        for (const point of pointsOf(path.dots).filter((values) => !values.includes(null))) {
          context.beginPath();
          context.arc(...place(point), 3, 0, 7);
          context.fill();
        }
      });
      Object.assign(context, { fillStyle: ink, textAlign: "center", textBaseline: "middle" });
      axes.forEach((name, i) => context.fillText(name, ...place([0, 1, 2].map((k) => 1.1 * (k === i)))));
    };
    const chart = plot(canvas, { x: { display: false }, y: { display: false } }, [], { paint });
    canvas.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
      if (!buttons) return;
      turn -= movementX / 150;
      tilt += movementY / 150;
      chart.draw();
    });
  },

  // times, mean, lower, upper; optional data: {times, values}, and `forecast`, where shading starts.
  band(canvas, figure) {
    const { times, data, forecast } = figure;
    const datasets = [
      line(pairs(times, figure.mean), colour(0)),
      line(pairs(times, figure.lower), "transparent"),
      line(pairs(times, figure.upper), "transparent", { fill: "-1", backgroundColor: colour(0) + "33" }),
    ];
    if (data) {
      datasets.push(dots(pairs(data.times, data.values), ink, data.times.length > 300 ? 1 : 1.8, { order: -1 }));
    }
    const paint = (context, x, y, area) => {
      if (forecast === undefined) return;
      context.fillStyle = "#e69f0018";
      const left = x.getPixelForValue(forecast);
      context.fillRect(left, area.top, area.right - left, area.height);
    };
    const all = [...figure.lower, ...figure.upper, ...(data?.values ?? [])].filter(Number.isFinite);
    const least = all.reduce((a, b) => Math.min(a, b), Infinity);
    const most = all.reduce((a, b) => Math.max(a, b), -Infinity);
    const margin = 0.05 * (most - least);
    const range = margin > 0 ? { min: least - margin, max: most + margin } : {};
    plot(canvas, { x: figure.x, y: { ...range, ...figure.y } }, datasets, { paint });
  },

  // positions, and series: a list of lists of values. `style` is "line", "dots" or "stems".
  series(canvas, figure) {
    const { positions, style } = figure;
    const datasets = figure.series.map((values, i) => {
      const data = pairs(positions, values);
      const shade = colour(figure.colour ?? i);
      if (style === "dots") return dots(data, shade, data.length > 100 ? 1.5 : 3.5);
      if (style === "stems") return { type: "bar", data, backgroundColor: shade, maxBarThickness: 24 };
      return figure.series.length > 1 ? line(data, shade + "aa", { borderWidth: 1 }) : line(data, shade);
    });
    plot(canvas, { x: { offset: false, grid: { offset: false }, ...figure.x }, y: figure.y }, datasets);
  },

  // points: [{x, y, colour, label, xs: [lower, upper], ys, draws: {x, y}}]; optional stems or circle.
  points(canvas, figure) {
    canvas.parentNode.style.height = "290px";
    const datasets = [];
    for (const { x, y, xs, ys, draws, label, colour: index } of figure.points) {
      const shade = colour(index);
      datasets.push(dots([{ x, y, label }], shade, 4.5, { clip: false }));
      if (xs) datasets.push(line(xs.map((end) => ({ x: end, y })), shade, { borderWidth: 2.5 }));
      if (ys) datasets.push(line(ys.map((end) => ({ x, y: end })), shade, { borderWidth: 2.5 }));
      if (figure.stems) datasets.push(line([{ x, y: 0 }, { x, y }], shade + "77"));
      if (draws) datasets.push(dots(pairs(draws.x, draws.y), shade + "44", 1.3, { pointHitRadius: 0 }));
    }
    const paint = (context, x, y, area) => {
      context.strokeStyle = "#8794a1";
      context.beginPath();
      const [left, top] = [x.getPixelForValue(0), y.getPixelForValue(0)];
      if (figure.circle) {
        context.ellipse(left, top, x.getPixelForValue(1) - left, top - y.getPixelForValue(1), 0, 0, 7);
      } else {
        context.moveTo(area.left, top);
        context.lineTo(area.right, top);
      }
      context.stroke();
      context.fillStyle = ink;
      for (const point of figure.points.filter(({ label }) => label)) {
        context.fillText(point.label, x.getPixelForValue(point.x) + 7, y.getPixelForValue(point.y) - 6);
      }
    };
    const chart = plot(canvas, figure, datasets, { paint, padding: { top: 12, right: 18 } });
    if (!figure.circle) return;
    // Equal units on both axes keep the circle round.
    const square = () => {
      const stretch = chart.chartArea.width / chart.chartArea.height;
      Object.assign(chart.options.scales.x, { min: figure.y.min * stretch, max: figure.y.max * stretch });
      chart.update();
    };
    square();
    chart.options.onResize = () => setTimeout(square);
  },

  // width, height, and levels from 0 to 255 (-1 if masked), line by line from the top. `key` names
  // the two ends of the colours, which wrap around if `cyclic`.
  map(canvas, figure) {
    const { width, height, levels, key } = figure;
    const stops = figure.cyclic ? cyclic : rising;
    const picture = image(width, height, (i) => (levels[i] < 0 ? masked : blend(stops, levels[i] / 255)));
    const legend = image(1, 64, (i) => blend(stops, 1 - i / 63));
    const natural = (canvas.parentNode.clientWidth - 130) * (height / width) + 60;
    canvas.parentNode.style.height = `${Math.min(Math.max(natural, 160), 340)}px`;
    const paint = (context, x, y, area) => {
      context.imageSmoothingEnabled = false;
      context.drawImage(picture, area.left, area.top, area.width, area.height);
      context.drawImage(legend, area.right + 8, area.top, 10, area.height);
      context.fillStyle = Chart.defaults.color;
      context.font = `11px ${Chart.defaults.font.family}`;
      context.textBaseline = "middle";
      context.fillText(key[1], area.right + 22, area.top + 5);
      context.fillText(key[0], area.right + 22, area.bottom - 5);
    };
    plot(canvas, figure, [], { paint, padding: { right: 76 } });
  },
};

const canvases = document.querySelectorAll("canvas");
JSON.parse(document.getElementById("figures").textContent).forEach((figure, i) =>
  drawers[figure.type](canvases[i], figure),
);

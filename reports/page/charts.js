// Step time over the run, and the histograms.

const STEP_HEIGHT = 210;
const HISTOGRAM_HEIGHT = 110;
const DASHES = [[], [6, 3], [2, 3], [10, 3, 2, 3]];

/** A few long steps, such as the first, would flatten all the others. */
function stepCeiling() {
    const tops = data.steps.map((series) => {
        const sorted = [...series.values].sort((a, b) => a - b);
        return Math.min(sorted[sorted.length - 1] * 1.1, sorted[Math.floor(sorted.length * 0.9)] * 2);
    });
    return Math.max(...tops, 1e-6);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number[]} xs
 * @param {number[]} ys
 * @param {number} number which run's line it is
 */
function strokeSteps(pen, xs, ys, number) {
    pen.strokeStyle = colour(number % 2 ? "--ink" : "--accent");
    pen.setLineDash(DASHES[Math.floor(number / 2) % DASHES.length]);
    pen.lineWidth = 1.5;
    pen.lineJoin = "round";
    pen.beginPath();
    for (const [index, x] of xs.entries()) pen.lineTo(x, ys[index]);
    pen.stroke();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 */
function drawSteps(pen, width) {
    const [left, top, bottom] = [58, 20, STEP_HEIGHT - 22];
    const times = data.steps.flatMap((series) => series.times);
    const [start, end] = [Math.min(...times), Math.max(...times)];
    const ceiling = stepCeiling();
    const clip = (/** @type {number} */ share) => Math.min(Math.max(share, 0), 1);
    const x = (/** @type {number} */ time) => left + (width - left - 8) * clip((time - start) / (end - start || 1));
    const y = (/** @type {number} */ value) => bottom - (bottom - top) * clip(value / ceiling);
    if (data.window) fill(pen, "--card", x(data.window[0]), top, x(data.window[1]) - x(data.window[0]), bottom - top);
    for (const value of ticks(0, ceiling, 5).values) {
        fill(pen, "--rule", left, y(value), width - left, 1);
        label(pen, duration(value), left - 6, y(value), "right");
    }
    const axis = ticks(start, end, (width - left) / 80);
    for (const time of axis.values) if (x(time) < width - 20) label(pen, moment(time, axis.step), x(time), bottom + 13, "center");
    let free = 0;
    for (const mark of data.marks) {
        if (x(mark.time) < free) continue;
        fill(pen, "--faint", x(mark.time), top - 14, 1, bottom - top + 14);
        label(pen, mark.label, x(mark.time) + 4, top - 9, "left");
        free = x(mark.time) + pen.measureText(mark.label).width + 12;
    }
    for (const [number, series] of data.steps.entries()) {
        pen.globalAlpha = 0.3;
        if (series.peaks) strokeSteps(pen, series.times.map(x), series.peaks.map(y), number);
        pen.globalAlpha = 1;
        strokeSteps(pen, series.times.map(x), series.values.map(y), number);
    }
}

function showSteps() {
    keepDrawn(byId("step-times"), STEP_HEIGHT, drawSteps);
    for (const [number, series] of data.steps.entries()) {
        const sample = element("canvas");
        sample.style.cssText = "display:inline-block;width:28px;margin-right:6px";
        byId("step-keys").append(element("span", sample, series.title));
        keepDrawn(sample, 10, (pen) => strokeSteps(pen, [0, 28], [5, 5], number));
    }
    if (data.window) byId("step-keys").append(element("span", "The shaded part is the one that is judged."));
}

/**
 * Those of one unit share their axis.
 * @param {Histogram} histogram
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 */
function drawHistogram(histogram, pen, width) {
    const used = data.histograms
        .filter((other) => other.unit === histogram.unit)
        .flatMap((other) => other.bins.flatMap((count, bin) => (count ? [bin] : [])));
    const first = Math.max(Math.min(...used) - 2, 0);
    const count = Math.max(...used) + 3 - first;
    const [column, bottom] = [width / count, HISTOGRAM_HEIGHT - 20];
    const all = histogram.bins.reduce((sum, more) => sum + more);
    const tallest = Math.max(...histogram.bins);
    fill(pen, "--rule", 0, bottom, width, 1);
    for (let at = 0; at < count; at++) {
        const reads = histogram.bins[first + at] ?? 0;
        const height = reads ? Math.max((reads / tallest) * (bottom - 18), 1) : 0;
        fill(pen, "--faint", at * column + 1, bottom - height, column - 2, height);
        if (reads >= all / 20 && (column > 30 || reads === tallest))
            label(pen, `${Math.round((100 * reads) / all)}%`, (at + 0.5) * column, bottom - height - 8, "center");
    }
    const decades = Math.ceil(70 / (column * Math.log2(10)));
    for (let power = 0; power < 13; power += decades) {
        const x = (Math.log2(10 ** power) - first) * column;
        if (x < 18 || x > width - 18) continue;
        fill(pen, "--faint", x, bottom, 1, 4);
        label(pen, histogram.unit === "ns" ? duration(10 ** power / 1e6) : size(10 ** power), x, bottom + 13, "center");
    }
}

if (data.steps.length > 0) showSteps();
for (const histogram of data.histograms) {
    const canvas = element("canvas");
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label", histogram.title);
    byId("histograms").append(element("figure", element("figcaption", histogram.title), canvas));
    keepDrawn(canvas, HISTOGRAM_HEIGHT, (pen, width) => drawHistogram(histogram, pen, width));
}

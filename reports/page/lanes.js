// Draws one lane of the timeline, in the finest detail that the view can show.

/** @typedef {{start: number, end: number, left: number, width: number}} View */

const LEVELS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const COLUMN = 3;

/**
 * @param {View} view
 * @param {number} time
 */
function xOf(view, time) {
    return view.left + (view.width * (time - view.start)) / (view.end - view.start);
}

/**
 * @param {View} view
 * @param {number} x
 */
function timeAt(view, x) {
    return view.start + ((x - view.left) / view.width) * (view.end - view.start);
}

/**
 * A state comes as one letter for each bucket, and a span as its distance from the last one's
 * start and its length, in microseconds, and its state.
 * @param {Lane} lane
 */
function unpack(lane) {
    const sums = Object.entries(lane.states).map(([id, letters]) => {
        const running = new Float64Array(letters.length + 1);
        for (let at = 0; at < letters.length; at++)
            running[at + 1] = running[at] + LEVELS.indexOf(letters[at]) / (LEVELS.length - 1);
        return { id, running };
    });
    const spans = [];
    for (let at = 0, offset = 0; lane.spans && at < lane.spans.length; at += 3) {
        offset += lane.spans[at];
        const start = lane.start + offset / 1000;
        spans.push({ start, end: start + lane.spans[at + 1] / 1000, id: data.states[lane.spans[at + 2]].id });
    }
    return { ...lane, sums, exact: lane.spans ? spans : null };
}

/**
 * @param {ReturnType<typeof unpack>} lane
 * @param {string} id a state's
 */
function shareOf(lane, id) {
    return (lane.sums.find((sum) => sum.id === id)?.running[data.buckets] ?? 0) / data.buckets;
}

/**
 * @param {Float64Array} running
 * @param {number} position in buckets
 */
function sumUpTo(running, position) {
    const at = Math.min(Math.max(position, 0), running.length - 1);
    const whole = Math.floor(at);
    return running[whole] + (at - whole) * ((running[whole + 1] ?? 0) - running[whole]);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {ReturnType<typeof unpack>} lane
 * @param {View} view
 * @param {number} top
 * @param {number} height
 */
function drawLane(pen, lane, view, top, height) {
    const end = lane.start + lane.bucket * data.buckets;
    const isDevice = lane.kind === "device";
    fill(pen, isDevice ? "compute" : "--card", xOf(view, lane.start), top, xOf(view, end) - xOf(view, lane.start), height);
    const visible = lane.exact?.filter((span) => span.end > view.start && span.start < view.end);
    const bucketWidth = xOf(view, lane.bucket) - xOf(view, 0);
    if (visible && (visible.length < view.width / 2 || bucketWidth > COLUMN)) {
        for (const span of visible) {
            const x = Math.max(xOf(view, span.start), 0);
            fill(pen, span.id, x, top, Math.min(xOf(view, span.end), view.left + view.width) - x, height);
        }
        return;
    }
    for (let x = view.left; x < view.left + view.width; x += COLUMN) {
        const [from, to] = [x, x + COLUMN].map((edge) => (timeAt(view, edge) - lane.start) / lane.bucket);
        let y = top + height;
        for (const { id, running } of lane.sums) {
            const part = Math.min((height * (sumUpTo(running, to) - sumUpTo(running, from))) / (to - from), y - top);
            y -= part;
            if (part > 0.02) fill(pen, id, x, y, COLUMN, part);
        }
    }
}

/**
 * Each value holds from the time before its own. A column shows the mean over its time.
 * @param {CanvasRenderingContext2D} pen
 * @param {Series} series
 * @param {View} view
 * @param {number} top
 * @param {number} height
 */
function drawSeries(pen, series, view, top, height) {
    const columns = new Float64Array(Math.ceil(view.width / COLUMN));
    for (const [index, value] of series.values.entries()) {
        const edges = [series.times[index - 1] ?? data.start, series.times[index]];
        const [from, to] = edges.map((time) => (xOf(view, time) - view.left) / COLUMN);
        for (let at = Math.max(Math.floor(from), 0); at < Math.min(to, columns.length); at++)
            columns[at] += value * (Math.min(to, at + 1) - Math.max(from, at));
    }
    const highest = series.unit === "%" ? 100 : Math.max(...columns, 1);
    fill(pen, "--card", view.left, top, view.width, height);
    for (const [at, value] of columns.entries()) {
        const part = ((height - 14) * value) / highest;
        fill(pen, "copy", view.left + at * COLUMN, top + height - part, COLUMN, part);
    }
    label(pen, series.unit === "%" ? "100% busy" : `${size(highest)}/s`, view.left + 4, top + 8, "left");
}

'use strict';
// The address bar holds the function and the instruction, as #3-120, so every view is a link.

const KINDS = { vgprs: 'VGPRs', agprs: 'AGPRs', sgprs: 'SGPRs' };
const ROW = 18, CHUNK = 200;
const NODE = { left: 96, width: 160, height: 34, pitch: 50, lanes: 14 };
const AXIS = 34, LOOP_BAND = 14;
const LONGEST_LABEL = 18;
// The units that a loop's speed usually depends on.
const UNITS = { matrix: 'matrix', 'vector-memory': 'memory', 'data-share': 'LDS', 'scalar-memory': 'scalar memory' };
const get = id => document.getElementById(id);
const data = kind => document.querySelectorAll(`script.${kind}`);
const hex = number => number.toString(16);
const figure = number => number.toLocaleString('en', { maximumFractionDigits: 1 });
const brief = number => number.toLocaleString('en', { notation: number < 1e5 ? 'standard' : 'compact' });
const percent = (part, whole) => `${Math.round(100 * part / Math.max(whole, 1))}%`;
const cut = (text, size) => (text.length > size ? `…${text.slice(1 - size)}` : text);
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;
const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`);

let number = -1, shown, kinds, blockOf, findingsAt, rows, nodes, edges, chosen = 0, marked = [];
const link = index => `#${number}-${index}`;

// Text goes in only as text: names come from the file.
function add(parent, tag, attributes = {}, text = '') {
  const element = document.createElementNS(tag === 'svg' ? 'http://www.w3.org/2000/svg' : parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function emptied(id) {
  get(id).replaceChildren();
  return get(id);
}

// What a run did at an instruction, in a loop or in the whole function.
function countsText(counts) {
  const { executed, lanes, active_lanes, lds_accesses, bank_conflicts, memory_accesses, segments } = counts;
  return [`${figure(executed)} executed`, lanes && `${percent(active_lanes, lanes)} of lanes active`,
    lds_accesses && `${counted(bank_conflicts, 'bank conflict')} in ${figure(lds_accesses)} LDS accesses`,
    memory_accesses && `${figure(segments / memory_accesses)} segments an access`].filter(Boolean).join(', ');
}

function showSummary() {
  const parts = [counted(shown.instructions.length, 'instruction'), counted(shown.blocks.length, 'block'),
    counted(shown.loops.length, 'loop')];
  if (shown.allocated_vgprs) parts.push(`${shown.allocated_vgprs} VGPRs allocated`);
  if (shown.unset_at_entry.length) parts.push(`read but never set: ${shown.unset_at_entry.join(' ')}`);
  if (shown.findings.length) parts.push(counted(shown.findings.length, 'finding'));
  get('summary').textContent = parts.join(' · ');
  get('run').textContent = !shown.profile ? '' : `The run, in wave instructions: ${countsText(shown.profile.counts)}. ` +
    `It models ${shown.profile.lds_banks} banks and segments of ${shown.profile.segment_bytes} bytes, and no times.`;
  const legend = emptied('legend');
  add(legend, 'b', {}, 'Live registers');
  for (const kind of kinds) {
    const at = shown.instructions.findIndex(line => line[kind] === shown.peak[kind]);
    add(legend, 'a', { class: kind, href: link(Math.max(at, 0)) }, `${KINDS[kind]}: peak ${shown.peak[kind]}`);
  }
  get('columns').textContent = `place, live ${kinds.map(kind => KINDS[kind]).join(', ')}, ` +
    `${shown.profile ? 'executed, active lanes, ' : ''}instruction`;
}

function showLoops() {
  const list = emptied('loops');
  if (!shown.loops.length) add(list, 'p', {}, 'None');
  for (const loop of [...shown.loops].sort((a, b) => a.header - b.header)) {
    const header = shown.blocks[loop.header];
    const item = add(list, 'a', { href: link(header.first), style: `margin-left: ${Math.min(loop.depth - 1, 6) * 10}px` },
      `${loop.label}, depth ${loop.depth}${loop.irreducible ? ', several entries' : ''}`);
    add(item, 'small', {}, `${counted(loop.instructions, 'instruction')}, ${loop.peak.vgprs} VGPRs`);
    const units = Object.keys(UNITS).filter(unit => loop.mix[unit]).map(unit => `${figure(loop.mix[unit])} ${UNITS[unit]}`);
    add(item, 'small', {}, units.join(', ') || 'no matrix or memory instruction');
    if (shown.profile) {
      add(item, 'small', { class: 'counts' }, !loop.counts ? 'never reached' : `${figure(loop.passes)} passes, ` +
        `${percent(loop.counts.executed, shown.profile.counts.executed)} of the run: ${countsText(loop.counts)}`);
    }
  }
}

const findingTitle = finding => `${finding.by}: ${finding.rule}`;

function showFindings() {
  const list = emptied('findings');
  if (!shown.findings.length) add(list, 'p', {}, 'None');
  for (const finding of shown.findings) {
    const item = finding.instruction === null ? add(list, 'p') : add(list, 'a', { href: link(finding.instruction) });
    add(item, 'b', { class: finding.severity }, findingTitle(finding));
    if (finding.instruction !== null) item.append(` at ${hex(shown.instructions[finding.instruction].address)}`);
    add(item, 'small', {}, finding.message);
  }
}

// Short edges take the inner lanes, so that nested branches do not cross.
function assignLanes(side) {
  const taken = new Uint16Array(2 * shown.blocks.length);
  for (const edge of side.sort((a, b) => Math.abs(a.to - a.from) - Math.abs(b.to - b.from))) {
    // An edge leaves the lower half of a block, and enters an upper half.
    const ends = [2 * edge.from + 1, 2 * edge.to], span = taken.subarray(Math.min(...ends), Math.max(...ends) + 1);
    edge.lane = Math.min(span.reduce((most, lane) => Math.max(most, lane), 0) + 1, NODE.lanes);
    span.fill(edge.lane);
  }
}

function showFlow() {
  const { left, width, height, pitch } = NODE, top = index => 16 + index * pitch;
  const svg = add(emptied('flow'), 'svg', { width: 2 * left + width, height: top(shown.blocks.length) });
  edges = shown.blocks.flatMap((block, from) => [{ from, to: block.taken },
    ...block.calls.map(call => ({ from, to: call.block, isCall: true }))].filter(edge => edge.to !== null));
  assignLanes(edges.filter(edge => edge.to > edge.from));
  assignLanes(edges.filter(edge => edge.to <= edge.from));
  for (const edge of edges) {
    const isBack = edge.to <= edge.from, [x, way] = isBack ? [left, -1] : [left + width, 1];
    const d = `M${x} ${top(edge.from) + height - 8}h${way * (6 + 6 * edge.lane)}V${top(edge.to) + 8}H${x}` +
      `m${way * 5} -3l${way * -5} 3l${way * 5} 3`;
    edge.path = add(svg, 'path', { d, class: `${isBack ? 'back' : ''} ${edge.isCall ? 'call' : ''}` });
  }
  nodes = shown.blocks.map((block, index) => {
    const y = top(index), depth = block.loop === null ? 0 : shown.loops[block.loop].depth;
    if (block.next !== null) add(svg, 'path', { d: `M${left + width / 2} ${y + height}v${pitch - height}m-3 -5l3 5l3 -5` });
    const node = add(svg, 'a', { href: link(block.first), class: `${depth ? 'looped' : ''} ${block.reachable ? '' : 'dead'}` });
    const runs = shown.instructions[block.first].counts?.executed ?? 0;
    if (shown.profile && !runs) node.classList.add('idle');
    add(node, 'title', {}, block.label);
    add(node, 'rect', { x: left, y, width, height, rx: 3 });
    const share = block.peak.vgprs / Math.max(shown.peak.vgprs, 1);
    add(node, 'rect', { class: 'bar', x: left + 2, y: y + height - 4, width: (width - 4) * share, height: 2 });
    const remark = runs ? `×${brief(runs)}` : block.exit ?? (block.calls.length ? 'calls' : depth ? `depth ${depth}` : '');
    add(node, 'text', { x: left + 6, y: y + 13 }, `${cut(block.label, 21 - remark.length)} ${remark}`);
    add(node, 'text', { x: left + 6, y: y + 26 }, `${block.instructions} instr, ${block.peak.vgprs} VGPRs`);
    const worst = findingsAt.slice(block.first, block.first + block.instructions).flat()[0];
    if (worst) add(node, 'text', { x: left + width - 12, y: y + 26, class: worst.severity }, '●');
    return node;
  });
}

// What one access costs, where the run has counted that.
function costs({ lds_accesses, bank_conflicts, memory_accesses, segments }) {
  return [bank_conflicts && `${figure(bank_conflicts / lds_accesses)} bank conflicts each`,
    memory_accesses && `${figure(segments / memory_accesses)} segments each`].filter(Boolean).join(', ');
}

function showListing() {
  const listing = emptied('listing'), targets = new Set(shown.blocks.map(block => block.taken));
  const labels = shown.blocks.map((block, index) =>
    (targets.has(index) || !block.label.startsWith('.L') ? `${cut(block.label, LONGEST_LABEL)}:` : ''));
  const placeWidth = labels.reduce((most, label) => Math.max(most, label.length), 7);
  const mostRuns = shown.instructions.reduce((most, line) => Math.max(most, line.counts?.executed ?? 0), 1);
  let chunk;
  rows = shown.instructions.map((line, index) => {
    if (index % CHUNK === 0) {
      const height = Math.min(CHUNK, shown.instructions.length - index) * ROW;
      chunk = add(listing, 'div', { class: 'chunk', style: `height: ${height}px` });
    }
    const block = shown.blocks[blockOf[index]], isFirst = index === block.first, { counts } = line;
    const place = (isFirst && labels[blockOf[index]]) || hex(line.address);
    const row = add(chunk, 'div', { class: isFirst ? 'row first' : 'row', 'data-index': index },
      `${place.padStart(placeWidth)} ${kinds.map(kind => String(line[kind]).padStart(4)).join('')} `);
    if (shown.profile) {
      row.classList.toggle('idle', !counts);
      add(row, 'span', { class: 'heat', style: `--share: ${percent(counts?.executed ?? 0, mostRuns)}` },
        (counts ? brief(counts.executed) : '').padStart(7));
      row.append((counts?.lanes ? percent(counts.active_lanes, counts.lanes) : '').padStart(5));
    }
    row.append(`  ${line.text}`);
    if (block.taken !== null && index === block.first + block.instructions - 1) {
      const target = shown.blocks[block.taken], isNamed = line.text.endsWith(target.label);
      row.lastChild.data = isNamed ? `  ${line.text.slice(0, -target.label.length)}` : `  ${line.text}  → `;
      add(row, 'a', { href: link(target.first) }, target.label);
    }
    if (counts && costs(counts)) add(row, 'span', { class: counts.bank_conflicts ? 'agprs' : 'dim' }, `   ${costs(counts)}`);
    for (const [title, severity] of new Map(findingsAt[index]?.map(finding => [findingTitle(finding), finding.severity]))) {
      row.classList.add('marked');
      add(row, 'b', { class: severity }, `   ● ${title}`);
    }
    return row;
  });
}

function drawPlot() {
  const plot = get('plot'), pen = plot.getContext('2d'), lines = shown.instructions;
  const [width, height] = [plot.clientWidth - AXIS, plot.clientHeight - LOOP_BAND];
  [plot.width, plot.height] = [plot.clientWidth * devicePixelRatio, plot.clientHeight * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  const most = Math.max(4, ...kinds.map(kind => shown.peak[kind]));
  const x = index => AXIS + index * width / Math.max(lines.length, 1), y = count => height - 6 - count * (height - 12) / most;
  for (const count of [0, Math.round(most / 2), most]) {
    pen.fillStyle = colour('line');
    pen.fillRect(AXIS, y(count), width, 1);
    pen.fillStyle = colour('dim');
    pen.fillText(count, 4, y(count) + 4);
  }
  pen.fillText('loops', 4, height + 9);
  pen.fillStyle = colour('loop');
  for (const block of shown.blocks.filter(block => block.loop !== null)) {
    const thickness = Math.min(4 * shown.loops[block.loop].depth, LOOP_BAND);
    pen.fillRect(x(block.first), height, Math.max(x(block.instructions) - AXIS, 1), thickness);
  }
  // Where a pixel stands for several instructions it shows their highest count, so no peak is lost.
  const stride = Math.ceil(lines.length / Math.max(width, 1));
  for (const kind of [...kinds].reverse()) {
    pen.beginPath();
    for (let first = 0; first < lines.length; first += stride) {
      const level = y(lines.slice(first, first + stride).reduce((peak, line) => Math.max(peak, line[kind]), 0));
      pen.lineTo(x(first), level);
      pen.lineTo(x(Math.min(first + stride, lines.length)), level);
    }
    [pen.strokeStyle, pen.lineWidth] = [colour(kind), 1.5];
    pen.stroke();
  }
  for (const finding of shown.findings.filter(finding => finding.instruction !== null)) {
    pen.fillStyle = colour(finding.severity);
    pen.fillRect(x(finding.instruction + 0.5) - 1, height - 12, 3, 12);
  }
  pen.fillStyle = colour('dim');
  pen.fillRect(x(chosen + 0.5), 0, 1, height);
}

function describe(index) {
  const line = shown.instructions[index];
  if (!line) return void (get('detail').textContent = '');
  const callees = new Set(shown.blocks[blockOf[index]].calls.map(call => call.name ?? 'a computed address'));
  const source = line.source ? `   (${line.source.file}:${line.source.line})` : '';
  const detail = emptied('detail');
  detail.append(`${hex(line.address)}: ${line.text}${source}\n`);
  for (const finding of findingsAt[index] ?? []) {
    add(detail, 'span', { class: finding.severity }, `${findingTitle(finding)}: ${finding.message}. `);
    if (finding.other !== null) add(detail, 'a', { href: link(finding.other) }, 'Go to the other instruction');
    detail.append('\n');
  }
  if (line.counts) detail.append(`${countsText(line.counts)}\n`);
  detail.append(`live before it: ${line.live}${callees.size ? `\nits block calls ${[...callees].join(', ')}` : ''}`);
}

function reveal(pane, top, height) {
  if (top < pane.scrollTop || top + height > pane.scrollTop + pane.clientHeight) pane.scrollTop = top - pane.clientHeight / 3;
}

function follow() {
  const [wanted, index] = (location.hash.match(/^#(\d+)-(\d+)$/) ?? [0, 0, 0]).slice(1).map(Number);
  const next = Math.min(wanted, data('function').length - 1);
  if (next !== number) {
    get('choice').selectedIndex = number = next;
    document.title = get('choice').options[number].text;
    shown = JSON.parse(data('function')[number].textContent);
    kinds = Object.keys(KINDS).filter(kind => kind !== 'agprs' || shown.peak.agprs);
    blockOf = shown.blocks.flatMap((block, at) => Array(block.instructions).fill(at));
    findingsAt = [];
    for (const finding of shown.findings.filter(finding => finding.instruction !== null)) {
      (findingsAt[finding.instruction] ??= []).push(finding);
    }
    [showSummary, showLoops, showFindings, showFlow, showListing].forEach(show => show());
  }
  chosen = Math.max(Math.min(index, rows.length - 1), 0);
  const block = blockOf[chosen];
  marked.forEach(element => element.classList.remove('chosen'));
  const paths = edges.filter(edge => edge.from === block || edge.to === block).map(edge => edge.path);
  marked = rows.length ? [rows[chosen], nodes[block], ...paths] : [];
  marked.forEach(element => element.classList.add('chosen'));
  reveal(get('listing'), chosen * ROW, ROW);
  reveal(get('flow'), block * NODE.pitch, NODE.pitch);
  describe(chosen);
  drawPlot();
}

function underPointer(event) {
  const box = get('plot').getBoundingClientRect(), share = (event.clientX - box.left - AXIS) / (box.width - AXIS);
  return Math.max(Math.min(Math.floor(share * rows.length), rows.length - 1), 0);
}

for (const title of data('title')) add(get('choice'), 'option', {}, JSON.parse(title.textContent));
get('choice').onchange = event => (location.hash = `#${event.target.selectedIndex}-0`);
get('plot').onclick = event => (location.hash = link(underPointer(event)));
get('plot').onmousemove = event => describe(underPointer(event));
get('plot').onmouseleave = () => describe(chosen);
get('listing').onclick = ({ target }) => {
  const row = !target.closest('a') && target.closest('.row');
  if (row) location.hash = link(row.dataset.index);
};
get('listing').onkeydown = event => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step || !rows[chosen + step]) return;
  event.preventDefault();
  location.replace(link(chosen + step));
};
onhashchange = follow;
onresize = drawPlot;
follow();

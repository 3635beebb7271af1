const clock = (seconds) =>
  [seconds / 3600, (seconds / 60) % 60, seconds % 60].map((part) => `${Math.floor(part)}`.padStart(2, '0')).join(':');

function showMoment(place, { name, url, previews }, [start, end, cluster], time) {
  const inside = previews.filter((each) => start <= each.time && each.time <= end);
  const [nearest = {}] = inside.sort((a, b) => Math.abs(a.time - time) - Math.abs(b.time - time));
  const player = html('video', { controls: '', hidden: '', preload: 'metadata', src: `${url}#t=${time.toFixed(2)}` });
  player.onloadedmetadata = () => (player.hidden = !player.videoWidth);
  place.replaceChildren(
    preview({ ...nearest, name }), player,
    html('p', {}, html('strong', {}, clock(time)), ` in cluster ${cluster}, from ${clock(start)} to ${clock(end)}`));
}

function recordingCard(recording) {
  const length = recording.activities.at(-1)[1], place = html('div', { class: 'moment', 'aria-live': 'polite' });
  const buttons = recording.activities.map((activity) => {
    const [start, end, cluster] = activity, title = `Cluster ${cluster}, ${clock(start)} to ${clock(end)}`;
    const style = `left: ${(100 * start) / length}%; width: ${(100 * (end - start)) / length}%; background: ${colourOf(cluster)}`;
    const button = html('button', { style, title, 'aria-label': title }, `${cluster}`);
    button.onclick = (event) => {
      const box = button.getBoundingClientRect(), byKeyboard = !event.detail;
      const share = byKeyboard ? 0.5 : Math.min(1, Math.max(0, (event.clientX - box.left) / box.width));
      showMoment(place, recording, activity, start + share * (end - start));
    };
    return button;
  });
  return html('div', { class: 'card', style: 'margin-top: 12px' },
    html('header', {}, html('h3', {}, recording.name), html('small', {}, clock(length))),
    html('div', { class: 'strip' }, buttons), place);
}

fill(byId('legend'), {}, Array.from({ length: data.clusters }, (_, cluster) => swatch(colourOf(cluster), `Cluster ${cluster}`)));
fill(byId('recordings'), {}, data.recordings.map(recordingCard));

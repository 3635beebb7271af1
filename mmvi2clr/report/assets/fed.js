for (const { video, clip, frame, motion } of data.fed) {
  const source = data.gallery.videos[video];
  const views = [[source, 'the video'], [clip, motion ? 'clip, motion view' : 'clip'], [frame, 'middle frame']];
  const figures = views.map(([view, what]) =>
    html('figure', {}, preview({ ...view, name: source.name }), html('figcaption', {}, what)));
  byId('fed').append(
    html('div', { class: 'card' }, html('div', { class: 'three' }, figures), html('small', {}, fileName(source.name))));
}

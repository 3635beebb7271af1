// The views that the run trains on, beside the videos that they came from.
for (const { name, views } of data.views) {
  const source = data.gallery.videos.find((video) => video.name === name);
  const figures = [['the video', source], ...views].map(([what, picture]) =>
    html('figure', {}, preview({ ...picture, name }), html('figcaption', {}, what)));
  byId('views').append(
    html('div', { class: 'card' }, html('div', { class: 'three' }, figures), html('small', {}, fileName(name))));
}

// Starts a page that holds its own data. This is its last script.

byId("load").onclick = () => byId("marks-file").click();
byId("marks-file").onchange = ({ target }) => act(async () => {
  const labels = labelsIn(await target.files[0].text());
  target.value = "";
  if (labels) loadLabels(labels, pairNamed);
  else say("That file has no row that names the columns a, b and label.");
  await go({});
});

for (const node of document.querySelectorAll(".of-the-desk")) node.hidden = true;
folding = data.folding;
readMarks();
takeOverOlderMarks();
offerSources(data.articles.map(({ source }) => source));
drawOverview();
start(0);

const attachCurve = byId("slider") && connect(dataOf(byId("slider")));
if (byId("case")) await connectCase(byId("case"));
for (const element of all(".plot")) {
  const spec = dataOf(element);
  const view = await draw(element, structuredClone(spec));
  offerChart(element, spec, view);
  if (element.id === "cost-curve") attachCurve(view);
}
document.body.classList.add("drawn");

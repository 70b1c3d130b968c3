// Ages keep growing in the reader's browser, so that a page whose watcher has stopped shows it.
function showAges() {
  const words = new Intl.RelativeTimeFormat("en");
  for (const element of document.querySelectorAll("[data-since]")) {
    const minutes = Math.max(0, Math.floor((Date.now() - Date.parse(element.dataset.since)) / 60000));
    const [count, unit] =
      minutes < 120 ? [minutes, "minute"] : minutes < 2880 ? [minutes / 60, "hour"] : [minutes / 1440, "day"];
    element.textContent = minutes ? words.format(-Math.floor(count), unit) : "just now";
    element.classList.toggle("old", minutes >= Number(element.dataset.oldAfter));
  }
}
showAges();
setInterval(showAges, 10000);

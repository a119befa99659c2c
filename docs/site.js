// A browser lets no page on disk load the search index, so search is offered only from a server.
if (location.protocol === "file:") {
  document.documentElement.classList.add("from-disk");
}

// Follows the model's download on the home page, and shows the page anew when it ends.
const progress = document.querySelector("#model progress");

async function follow() {
  const job = await (await fetch(progress.dataset.url)).json();
  if (!job.step) return location.reload();
  document.querySelector("#model label span").textContent = job.step;
  if (job.total) progress.value = job.done / job.total;
  setTimeout(follow, 500);
}

if (progress) follow();

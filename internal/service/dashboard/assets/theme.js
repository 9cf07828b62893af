// Light or dark, by the user's choice or else the system's.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? (systemIsDark.matches ? "dark" : "light");
  dispatchEvent(new Event("theme"));
}

export function switchTheme() {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
}

systemIsDark.addEventListener("change", applyTheme);
applyTheme();

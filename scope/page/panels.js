// The rig's state, and the buttons and fields that act on it.
import { ask, brief, byId, element, unitOf } from "./common.js";

export function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(id).hidden = !text;
}

async function act(path, body, failure) {
  try {
    await ask(path, body, 10000);
    say("refusal", "");
  } catch (error) {
    say("refusal", `${failure}: ${error.message}`);
  }
}

const stop = () => act("stop", {}, "NOT STOPPED. Use the physical stop");

function showFacts({ holder, timing, bestEffort, model, trips }) {
  const facts = [
    ["Held by", holder ?? "no one"],
    ["Tick", `${brief(1000 * model.sampleTime)} ms${bestEffort ? ", best-effort" : ""}`],
    ["Lost ticks", `${timing.lostTicks} of ${timing.ticks}`],
    ["Lateness, 99 %", `${brief(timing.latenessP99, 3)} µs`],
    ["Lateness, worst", `${brief(timing.latenessMax, 3)} µs`],
    ["Work in a tick", `${brief(timing.busyP50, 3)} µs`],
    ["Trips", trips],
  ];
  if (timing.commandsDue > 0) {
    facts.push(["On time", `${brief((100 * timing.commandsOnTime) / timing.commandsDue)} %`]);
  }
  byId("facts").replaceChildren(
    ...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
}

function tuningField({ name, unit, scale }) {
  const input = element("input", { name, inputMode: "decimal" });
  // Only Enter sends it: a half-typed gain must not reach a motor.
  input.onkeydown = ({ key }) => {
    if (key !== "Enter") return;
    const value = input.value.trim() === "" ? NaN : Number(input.value);
    if (!Number.isFinite(value)) return say("refusal", `${name} must be a number`);
    act("tune", { [name]: value / scale }, "Not changed");
    input.blur();
  };
  return element("label", {}, unit ? `${name} (${unit})` : name, input);
}

function showTunable({ tunable = [], model }, control) {
  const list = byId("tunable");
  const fields = tunable.map(({ name }) => ({ name, ...unitOf(model, name) }));
  if (list.dataset.fields !== JSON.stringify(fields)) {
    list.dataset.fields = JSON.stringify(fields);
    list.replaceChildren(...fields.map(tuningField));
  }
  list.querySelectorAll("input").forEach((input, i) => {
    input.disabled = !control;
    if (input !== document.activeElement) input.value = brief(tunable[i].value * fields[i].scale, 6);
  });
  byId("tuning").hidden = tunable.length === 0;
  say("tune-hint", control ? "Enter applies a value." : "Start with --control to change these.");
}

export function showStatus({ problem, rig, control }) {
  say("banner", problem && `No live data: ${problem}. Trying again…`);
  say("state", problem ? "UNKNOWN" : (rig?.state ?? ""));
  byId("state").dataset.state = byId("state").textContent;
  byId("live").classList.toggle("stale", Boolean(problem));
  if (problem) return;
  byId("live").hidden = byId("stop").hidden = !rig;
  byId("no-rig").hidden = Boolean(rig);
  byId("trip").hidden = !rig?.fault;
  say("name", rig?.name ?? "scope");
  say("device", rig?.device ?? "");
  if (!rig) return;
  const unsafe = rig.safeWriteFailed ? "THE SAFE OUTPUT FAILED. USE THE PHYSICAL STOP. " : "";
  const saved = rig.tripFile ? ` The frames before it: ${rig.tripFile}` : "";
  say("fault", rig.fault ? `${unsafe}Tripped: ${rig.fault}.${saved}` : "");
  say("zero", rig.zeroKnown === false ? "The zero is not known. Tell it with `rigloop zero`." : "");
  byId("clear").hidden = !control;
  showFacts(rig);
  showTunable(rig, control);
}

byId("stop").onclick = stop;
byId("clear").onclick = () => act("clear", {}, "Not cleared");
byId("refusal").onclick = () => say("refusal", "");
addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && stop());

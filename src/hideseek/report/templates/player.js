document.querySelectorAll(".player").forEach((root) => {
  const [menu, canvas, button, slider, cones, status] =
    ["select", "canvas", "button", "[type=range]", "[type=checkbox]", "output"].map((name) => root.querySelector(name));
  const pen = canvas.getContext("2d");
  const CONE_M = 1.6, OFF_FLOOR_M = 0.2, MARGIN_M = 0.1, END_PAUSE_STEPS = 12;
  const SPEED = 0.6; // of real time, which is too fast to follow
  let replay, view, time = 0, playing = true, lastTick;

  const isAgent = (body) => body.kind === "hiders" || body.kind === "seekers";
  const frame = () => Math.min(Math.floor(time), replay.steps);
  const bySlot = (slot) => replay.bodies.find((body) => body.slot === slot);

  function value(body, name) {
    const from = frame(), to = Math.min(from + 1, replay.steps);
    return body[name][from] + (body[name][to] - body[name][from]) * (time % 1);
  }

  function choose(index) {
    replay = REPLAYS[index];
    const reach = replay.bodies.flatMap((body) => [...body.x, ...body.y]).map((at) => Math.abs(at - replay.floor_m / 2) + 0.15);
    view = Math.min(Math.max(replay.floor_m / 2, ...reach), 2 * replay.floor_m) + MARGIN_M;
    slider.max = replay.steps;
    time = 0;
    draw();
  }

  function at(body, paint, turned = true) {
    pen.save();
    pen.translate(value(body, "x"), value(body, "y"));
    if (turned) pen.rotate(value(body, "yaw"));
    pen.beginPath();
    paint();
    pen.restore();
  }

  function line(from, to, colour, width) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width });
    pen.beginPath();
    pen.moveTo(value(from, "x"), value(from, "y"));
    pen.lineTo(value(to, "x"), value(to, "y"));
    pen.stroke();
  }

  function drawCone(agent) {
    const half = (replay.sight_degrees * Math.PI) / 360, fade = pen.createRadialGradient(0, 0, 0, 0, 0, CONE_M);
    fade.addColorStop(0, COLOURS[agent.kind] + "55");
    fade.addColorStop(1, COLOURS[agent.kind] + "00");
    at(agent, () => {
      pen.fillStyle = fade;
      pen.moveTo(0, 0);
      pen.arc(0, 0, CONE_M, -Math.PI / 2 - half, -Math.PI / 2 + half);
      pen.fill();
    });
  }

  function drawObject(item) {
    const [x, y] = item.half, locker = item.locked_by[frame()];
    at(item, () => {
      pen.fillStyle = COLOURS[item.kind];
      if (item.kind === "ramps") {
        pen.fillStyle = pen.createLinearGradient(0, y, 0, -y);
        ["#bfeadd", COLOURS.ramps, "#004a36"].forEach((colour, stop) => pen.fillStyle.addColorStop(stop / 2, colour));
      }
      pen.fillRect(-x, -y, 2 * x, 2 * y);
    });
    if (locker) at(item, () => {
      Object.assign(pen, { fillStyle: COLOURS[locker], strokeStyle: COLOURS[locker], lineWidth: 0.035 });
      pen.fillRect(-0.09, -0.11, 0.18, 0.13);
      pen.arc(0, 0.03, 0.055, 0, Math.PI);
      pen.stroke();
    }, false);
  }

  function drawAgent(agent, seen) {
    const height = value(agent, "z"), radius = agent.half[0] * (1 + Math.max(0, height - agent.half[0]));
    at(agent, () => {
      Object.assign(pen, { fillStyle: COLOURS[agent.kind], strokeStyle: seen ? COLOURS.seekers : "#fff", lineWidth: 0.04 });
      pen.arc(0, 0, radius, 0, 2 * Math.PI);
      pen.stroke();
      pen.fill();
      pen.fillStyle = "#fff";
      for (const side of [-1, 1]) {
        pen.beginPath();
        pen.arc(side * radius * 0.35, -radius * 0.5, radius * 0.2, 0, 2 * Math.PI);
        pen.fill();
      }
    });
    if (height > OFF_FLOOR_M) at(agent, () => {
      pen.scale(0.01, -0.01);
      Object.assign(pen, { fillStyle: "#000", font: "18px sans-serif", textAlign: "center" });
      pen.fillText(`${height.toFixed(2)} m`, 0, -100 * radius - 6);
    }, false);
  }

  function draw() {
    const scale = canvas.width / (2 * view), middle = replay.floor_m / 2, step = frame();
    pen.reset();
    pen.setTransform(scale, 0, 0, -scale, (view - middle) * scale, (view + middle) * scale);
    pen.fillStyle = COLOURS.floor;
    pen.fillRect(0, 0, replay.floor_m, replay.floor_m);

    const agents = replay.bodies.filter(isAgent), preparing = step <= replay.preparation_steps;
    const sightings = preparing ? [] : agents.filter((agent) => agent.kind === "seekers")
      .flatMap((seeker) => seeker.sees[step].map((slot) => [seeker, bySlot(slot)]));
    if (cones.checked) agents.forEach(drawCone);
    pen.fillStyle = COLOURS.walls;
    for (const [x, y, halfX, halfY] of replay.walls) pen.fillRect(x - halfX, y - halfY, 2 * halfX, 2 * halfY);
    pen.fillStyle = COLOURS.food;
    for (const [x, y] of replay.food ?? []) pen.fillRect(x - 0.05, y - 0.05, 0.1, 0.1);
    replay.bodies.filter((body) => !isAgent(body)).forEach(drawObject);
    for (const agent of agents) if (agent.holding[step] >= 0) line(agent, bySlot(agent.holding[step]), "#555", 0.05);
    for (const [seeker, hider] of sightings) line(seeker, hider, COLOURS.seekers, 0.02);
    for (const agent of agents) drawAgent(agent, sightings.some(([, hider]) => hider === agent));

    slider.value = step;
    const contest = preparing ? "hiders prepare" : sightings.length ? "a hider is seen" : "hiders are hidden";
    const state = agents.some((agent) => agent.kind === "seekers") ? contest : "exploring";
    status.textContent = `Step ${step} of ${replay.steps}: ${state}`;
  }

  function setPlaying(on) {
    playing = on;
    button.textContent = on ? "Pause" : "Play";
  }

  function tick(now) {
    if (playing && lastTick !== undefined) {
      time = (time + (Math.min(now - lastTick, 100) / 1000 / replay.step_s) * SPEED) % (replay.steps + END_PAUSE_STEPS);
      draw();
    }
    lastTick = now;
    requestAnimationFrame(tick);
  }

  for (const each of REPLAYS) menu.add(new Option(`${each.title}, after ${(each.env_steps / 1e6).toFixed(1)}M steps`));
  menu.onchange = () => choose(menu.selectedIndex);
  button.onclick = () => setPlaying(!playing);
  cones.onchange = draw;
  slider.oninput = () => {
    setPlaying(false);
    time = Number(slider.value);
    draw();
  };
  menu.selectedIndex = Number(root.dataset.first);
  choose(menu.selectedIndex);
  requestAnimationFrame(tick);
});

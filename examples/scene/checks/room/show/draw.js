// WebGL 2, lit as light.py lights the pictures: one shadow map for each direction of the light.
const SIDES = 20, SHADOW_PIXELS = 768, FIELD_OF_VIEW = 0.62;

// Triangles of a shape of half-size 1, as [point, normal].
function unitMesh(shape) {
  const vertices = [], quad = (...four) => vertices.push(...[0, 1, 2, 0, 2, 3].map((i) => four[i]));
  const square = [[0, 0], [1, 0], [1, 1], [0, 1]];
  const ring = (n) => [Math.cos(2 * Math.PI * n / SIDES), Math.sin(2 * Math.PI * n / SIDES), 0];
  for (const sign of [-1, 1]) {
    for (let n = 0; shape === "box" && n < 3; n++) {
      const normal = along(n, sign), [u, v] = [1, 2].map((i) => along((n + i) % 3, 1));
      quad(...square.map(([a, b]) => [add(add(normal, u, 2 * a - 1), v, 2 * b - 1), normal]));
    }
    for (let n = 0; shape === "cylinder" && n < SIDES; n++) {
      const cap = along(2, sign);
      quad(...square.map(([a, b]) => [add(ring(n + a), cap, b), ring(n + a)]));
      vertices.push([cap, cap], [add(cap, ring(n)), cap], [add(cap, ring(n + 1)), cap]);
    }
    for (let n = 0; shape === "ball" && n < SIDES * SIDES / 4; n++) {
      quad(...square.map(([a, b]) => {
        const [across, up] = ring(Math.floor(n / SIDES) + b);
        const point = add(scaled(ring(n + a), across), along(2, sign * up));
        return [point, point];
      }));
    }
  }
  return vertices;
}

const vec3 = (values) => `vec3(${values.map((n) => n.toFixed(5))})`;
const VERTEX = `#version 300 es
  layout(location = 0) in vec3 point;
  layout(location = 1) in vec3 normal;
  layout(location = 2) in vec4 color;
  uniform mat4 camera;
  out vec3 at, facing;
  out vec4 paint;
  void main() { at = point; facing = normal; paint = color; gl_Position = camera * vec4(point, 1); }`;
const DEPTH_ONLY = "#version 300 es\nvoid main() {}";
const SHADED = `#version 300 es
  precision highp float;
  const int DOME = ${room.dome.length};
  const vec3 SIZE = ${vec3(room.size)};
  uniform highp sampler2DArray shadows;
  uniform mat4 lights[DOME + 1];
  uniform vec3 directions[DOME + 1];
  uniform vec4 boards;
  in vec3 at, facing;
  in vec4 paint;
  out vec4 pixel;
  float lit(int i, vec3 n, float reach, vec2 texels) {
    vec3 p = (lights[i] * vec4(at + n * 1.6 * length(SIZE) / ${SHADOW_PIXELS}., 1)).xyz * .5 + .5;
    float first = texture(shadows, vec3(p.xy + texels / ${SHADOW_PIXELS}., i)).r;
    float behind = (p.z - first) * (length(SIZE) + .6) / reach;
    return max(dot(n, directions[i]), 0.) * (first < 1. && behind > 0. ? 1. - 1. / (1. + behind * behind) : 1.);
  }
  void main() {
    vec3 n = normalize(facing);
    float soft = 0.;
    for (int i = 0; i < DOME; i++) soft += lit(i, n, ${room.light.reach.toFixed(2)}, vec2(0)) * 1.85 / float(DOME);
    vec3 corners = 1. - .28 * exp(-3.5 * max(min(at, SIZE - at), 0.)) * (1. - abs(n));
    float tone = corners.x * corners.y * corners.z * (1. + dot(n, vec3(.1, -.06, 0)));
    float bounce = 1. + 3.8 * max(-n.z, 0.) + 1.5 * (1. - abs(n.z));
    vec3 light = (${vec3(room.light.bounced)} * bounce + soft * ${vec3(room.light.dome)}) * tone;
    for (int i = 0; i < 4; i++) light += lit(DOME, n, 1e4, vec2(i / 2, i % 2) - .5) * ${vec3(room.light.sun)} / 4.;
    float row = at.y / boards.y, column = at.x / boards.x + floor(row) * boards.z;
    vec2 blur = fwidth(at.xy) + .005, joint = .005 / blur * step(fract(vec2(column, row)) * boards.xy, blur);
    if (abs(at.z) < .0005 && boards.w > 0.)
      light *= (1. - boards.w * fract(floor(row) * .618 + floor(column) * .377)) * (1. - .3 * max(joint.x, joint.y));
    vec3 linear = pow(paint.rgb, vec3(2.2)) * mix(light, vec3(1.5), paint.a);
    pixel = vec4(pow(linear / pow(1. + pow(linear, vec3(4)), vec3(.25)), vec3(1. / 2.2)), 1);
  }`;

function frameOf(forward) {
  const right = unit(cross(forward, [0, 0, 1]));
  return [right, cross(right, forward), forward];
}

// A matrix from its four rows, each a direction from `origin` and a constant.
function matrix(origin, rows) {
  const full = rows.map(([axis, constant]) => [...axis, constant - dot(axis, origin)]);
  return [0, 1, 2, 3].flatMap((column) => full.map((row) => row[column]));
}

class Painter {
  constructor(gl) {
    this.gl = gl;
    this.meshes = Object.fromEntries(["box", "cylinder", "ball"].map((s) => [s, unitMesh(s)]));
    [this.depthOnly, this.shaded] = [DEPTH_ONLY, SHADED].map((source) => this.program(source));
    const directions = [...room.dome, room.sun], radius = Math.hypot(...room.size) / 2 + 0.3;
    this.lights = directions.map((direction) => matrix(scaled(room.size, 0.5), [
      ...frameOf(scaled(direction, -1)).map((axis) => [scaled(axis, 1 / radius), 0]), [[0, 0, 0], 1],
    ]));
    gl.useProgram(this.shaded);
    const uniform = (name) => gl.getUniformLocation(this.shaded, name);
    gl.uniformMatrix4fv(uniform("lights"), false, this.lights.flat());
    gl.uniform3fv(uniform("directions"), directions.flat());
    const boards = { wood: [1.2, 0.14, 0.37, 0.2], tile: [0.4, 0.4, 0, 0.06], carpet: [1, 1, 0, 0] };
    gl.uniform4fv(uniform("boards"), boards[room.floor]);
    const layers = gl.TEXTURE_2D_ARRAY;
    gl.bindTexture(layers, (this.shadows = gl.createTexture()));
    gl.texStorage3D(layers, 1, gl.DEPTH_COMPONENT16, SHADOW_PIXELS, SHADOW_PIXELS, directions.length);
    gl.texParameteri(layers, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(layers, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    this.target = gl.createFramebuffer();
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    [3, 3, 4].forEach((size, index) => {
      gl.enableVertexAttribArray(index);
      gl.vertexAttribPointer(index, size, gl.FLOAT, false, 40, 12 * index);
    });
    gl.enable(gl.DEPTH_TEST);
    gl.clearColor(0.87, 0.93, 0.98, 1);
  }

  program(fragment) {
    const { gl } = this, program = gl.createProgram();
    for (const [sort, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, fragment]]) {
      const shader = gl.createShader(sort);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw Error(gl.getProgramInfoLog(program));
    return program;
  }

  // Furniture comes first and glass last, so that each light draws the start of one buffer.
  load(prims) {
    const { gl } = this, values = [], ends = (this.ends = []);
    const layer = ({ link, solid }) =>
      solid.color === room.sky ? 2 : +!(solid.collides && Object.hasOwn(room.objects, link.body.name));
    for (const wanted of [0, 1, 2]) {
      for (const { solid, centre, axes } of prims.filter((prim) => layer(prim) === wanted)) {
        const color = [1, 3, 5].map((at) => parseInt(solid.color.slice(at, at + 2), 16) / 255);
        const [[a, b, c], [u, v, w]] = [axes, axes.map(unit)];
        for (const [p, n] of this.meshes[solid.shape]) {
          for (let i = 0; i < 3; i++) values.push(centre[i] + a[i] * p[0] + b[i] * p[1] + c[i] * p[2]);
          for (let i = 0; i < 3; i++) values.push(u[i] * n[0] + v[i] * n[1] + w[i] * n[2]);
          values.push(...color, +(wanted === 2));
        }
      }
      ends.push(values.length / 10);
    }
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(values), gl.DYNAMIC_DRAW);
  }

  castShadows() {
    const { gl, ends } = this;
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.target);
    gl.viewport(0, 0, SHADOW_PIXELS, SHADOW_PIXELS);
    this.lights.forEach((light, index) => {
      gl.framebufferTextureLayer(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, this.shadows, 0, index);
      this.pass(this.depthOnly, light, ends[+(index === room.dome.length)]);
    });
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
  }

  draw(eye, forward) {
    const { gl } = this, { width, height } = gl.canvas, [right, up] = frameOf(forward);
    gl.viewport(0, 0, width, height);
    this.pass(this.shaded, matrix(eye, [
      [scaled(right, height / width / FIELD_OF_VIEW), 0], [scaled(up, 1 / FIELD_OF_VIEW), 0],
      [forward, -0.1], [forward, 0],
    ]), this.ends[2]);
  }

  pass(program, camera, count) {
    const { gl } = this;
    gl.useProgram(program);
    gl.uniformMatrix4fv(gl.getUniformLocation(program, "camera"), false, camera);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawArrays(gl.TRIANGLES, 0, count);
  }
}

function drawMap(canvas, prims, walker) {
  const [width, depth] = room.size, scale = 340 / (Math.max(width, depth) + 0.24);
  [canvas.width, canvas.height] = [(width + 0.24) * scale, (depth + 0.24) * scale];
  const pen = canvas.getContext("2d");
  pen.setTransform(scale, 0, 0, -scale, 0.12 * scale, (depth + 0.12) * scale);
  const trace = (points) => { pen.beginPath(); points.forEach((point) => pen.lineTo(point[0], point[1])); };
  pen.fillStyle = "#f6f4ef";
  pen.fillRect(-1, -1, width + 2, depth + 2);
  for (const prim of prims.filter(inTheWay)) {
    const far = (n) => add(prim.centre, turned([50, 0, 0], 2, (n + 0.5) * Math.PI / 8));
    trace(Array.from({ length: 16 }, (_, n) => nearest(prim, far(n))));
    pen.fillStyle = Object.hasOwn(room.objects, prim.link.body.name) ? "#9a9488" : "#45423d";
    pen.fill();
  }
  pen.strokeStyle = pen.fillStyle = "#e8590c";
  pen.lineWidth = 0.03;
  trace(room.legs.flat());
  pen.stroke();
  trace([[0.24, 0], [-0.14, 0.15], [-0.06, 0], [-0.14, -0.15]].map(([x, y]) =>
    add(walker.place, turned([x, y, 0], 2, walker.heading))));
  pen.fillStyle = "#1d4ed8";
  pen.fill();
}

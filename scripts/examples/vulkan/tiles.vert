#version 450

// One instance is one tile, drawn as a strip of two triangles.
layout(location = 0) in vec4 rectangle; // left, top, right and bottom, from 0 to 1
layout(location = 1) in vec4 colour;
layout(location = 0) flat out vec4 tile_colour;

void main()
{
    vec2 corner = mix(rectangle.xy, rectangle.zw, vec2(gl_VertexIndex % 2, gl_VertexIndex / 2));
    gl_Position = vec4(2 * corner - 1, 0, 1);
    tile_colour = colour;
}

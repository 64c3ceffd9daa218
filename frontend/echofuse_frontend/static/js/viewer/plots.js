// What each of the viewer's plots holds: a title, and lines with a value on every frame. A line may carry its
// value at end-systole with half its 90% interval.

const PLAIN = "var(--accent)";

export const PLOTS = {
  /** A failed or excluded segment is not drawn. */
  strain(tracing, strain, colours) {
    const segments = tracing.order.flatMap((number, index) => {
      const { name, grade, curve, end_systolic: value, uncertainty: half } = strain.segments[number];
      const line = { number, name: `${number} ${name}`, values: curve, colour: colours[index], look: grade, value, half };
      return value === null ? [] : [line];
    });
    const { global_curve: values, gls: value, gls_uncertainty: half, layer } = strain;
    const whole = { name: "Global", values, colour: "var(--muted)", look: "whole", value, half };
    return { title: `${layer[0].toUpperCase()}${layer.slice(1)} strain (%)`, lines: [...segments, whole] };
  },

  volume: ({ volume_curve: values, spacing_mm }) => ({
    title: `Single-plane volume (${spacing_mm ? "ml" : "% of ED"})`,
    lines: [{ name: "Volume", values, colour: PLAIN }],
  }),

  atrium: ({ la_curve: values, la_reservoir_strain: value, la_reservoir_uncertainty: half }) => ({
    title: "Left atrial strain (%)",
    lines: [{ name: "Left atrium", values, colour: PLAIN, value, half }],
  }),
};

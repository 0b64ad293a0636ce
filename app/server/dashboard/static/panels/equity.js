// Draws the realized P&L of the chosen agent or of all, with and without the veto.

import { choose, chosen } from "../lib/address.js";
import { key, timeChart } from "../lib/charts.js";
import { suggestion } from "../lib/commands.js";
import { draw, figure, html, note, offer } from "../lib/dom.js";
import { source } from "../lib/source.js";
import { amount, money, number } from "../lib/words.js";

function figuresView({ ready, facts_left }, curves, currency) {
  if (!ready)
    return note(`Folding the desk without its veto: about ${number(facts_left)} facts to go…`);
  if (!curves) return note("No trade has closed yet.");
  const total = (points) => money(points.at(-1)[1], currency);
  return html(
    "dl.figures.large",
    figure(key("accent", "With the veto"), total(curves.with_veto)),
    curves.without_veto && figure(key("quiet", "Without"), total(curves.without_veto)),
    figure(
      "The veto's effect",
      curves.veto_gain == null ? "not measured" : money(curves.veto_gain, currency),
    ),
  );
}

const remarksView = ({ unmeasured }, curves) =>
  curves && [
    "Closed trades, net of fees. ",
    curves.veto_gain == null
      ? `The effect is not measured: ${unmeasured}.`
      : "A difference may be chance.",
    curves.left_out > 0 &&
      ` "With" leaves out ${number(curves.left_out)} that the gates would have refused.`,
    curves.estimated > 0 &&
      ` "Without" estimates ${number(curves.estimated)} from shadows: refused entries, followed on paper.`,
    curves.veto_gain != null && [" ", suggestion("Test it", "falsify")],
  ];

export function equityPanel(panel) {
  const currencies = html("select", {
    "aria-label": "Currency of the chart",
    hidden: "",
    onchange: () => choose({ currency: currencies.value }),
  });
  const [figures, box, remarks] = [html("div"), html("div.chart"), note()];
  panel.querySelector(".bar").append(currencies);
  panel.append(figures, box, remarks);
  const plot = timeChart(box);
  let held, plotted;

  function show() {
    if (!held) return;
    const names = Object.keys(held.currencies);
    const currency = offer(
      currencies,
      names.map((name) => [name]),
      chosen("currency"),
    );
    currencies.hidden = names.length < 2;
    const curves = held.currencies[currency];
    draw(figures, figuresView, held, curves, currency);
    draw(remarks, remarksView, held, curves);
    if (curves === plotted) return;
    plotted = curves;
    const line = (name, colour, points) =>
      points ? [{ name, colour, points, stepped: true }] : [];
    plot(
      curves && {
        label: `Realized profit and loss in ${currency}`,
        lines: [
          ...line("With the veto", "accent", curves.with_veto),
          ...line("Without", "quiet", curves.without_veto),
        ],
        spell: (value) => `${amount(value, currency)} ${currency}`,
      },
    );
  }

  const ask = source(panel, "equity", (answer) => {
    held = answer;
    show();
  });
  return {
    update(scene) {
      ask(scene, { agent: scene.moment.chosen }, { until: scene.moment.time });
      show();
    },
  };
}

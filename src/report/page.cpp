#include "report/page.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "bayesdyn/core/version.hpp"
#include "bayesdyn/io/calendar.hpp"
#include "report/assets.hpp"

namespace bayesdyn {
namespace {

std::string escaped(std::string_view text) {
  std::string html(text);
  boost::replace_all(html, "&", "&amp;");
  boost::replace_all(html, "<", "&lt;");
  boost::replace_all(html, ">", "&gt;");
  boost::replace_all(html, "\"", "&quot;");
  return html;
}

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escaped(text));
}

}  // namespace

Page::Page(std::string title, std::string_view subtitle)
    : title_(std::move(title)),
      body_(fmt::format("<header>{}{}</header>\n", element("h1", title_), element("p", subtitle))) {
}

void Page::verdict(Verdict level, std::string_view headline,
                   const std::vector<std::string>& sentences) {
  constexpr std::array names{"good", "caution", "bad"};
  body_ += fmt::format("<div class=\"verdict {}\">{}<ul>",
                       names.at(static_cast<std::size_t>(level)), element("strong", headline));
  for (const std::string& sentence : sentences) body_ += element("li", sentence);
  body_ += "</ul></div>\n";
}

void Page::section(std::string_view heading, std::string_view explanation) {
  body_ += element("h2", heading);
  if (!explanation.empty()) body_ += element("p", explanation);
  body_ += '\n';
}

void Page::table(const TextTable& table) {
  body_ += "<div class=\"table\"><table>";
  for (const auto& line : table) {
    body_ += "<tr>";
    for (const std::string& cell : line)
      body_ += element(&line == table.data() ? "th" : "td", cell);
    body_ += "</tr>\n";
  }
  body_ += "</table></div>\n";
}

void Page::figures(const std::vector<Json>& figures, int across) {
  body_ += fmt::format(R"(<div class="figures" style="--across: {}">)", across);
  for (const Json& figure : figures) {
    const auto title = figure.at("title").get<std::string>();
    body_ += fmt::format(
        "<figure>{}<div><canvas role=\"img\" aria-label=\"{}\"></canvas></div></figure>\n",
        element("figcaption", title), escaped(title));
    figures_.push_back(figure);
  }
  body_ += "</div>\n";
}

void Page::listing(std::string_view text) { body_ += element("pre", text); }

std::string Page::html() const {
  // In JSON, < occurs only within strings, where it could otherwise end the script element.
  const std::string figures = boost::replace_all_copy(text_of(figures_, -1), "<", "\\u003c");
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "{}\n<style>\n{}</style>\n</head>\n<body>\n{}"
      "<footer>Made by bayesdyn {}. Figures are drawn by Chart.js, under the MIT "
      "licence.</footer>\n"
      "<script type=\"application/json\" id=\"figures\">{}</script>\n"
      "<script>\n{}\n</script>\n<script>\n{}</script>\n</body>\n</html>\n",
      element("title", title_), assets::report_css, body_, version(), figures, assets::chart_js,
      assets::report_js);
}

Json plot_values(const RealVector& values) {
  double least = infinity;
  double most = -infinity;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    least = std::min(least, value);
    most = std::max(most, value);
  }
  const double scale = std::pow(10.0, 4 - std::floor(std::log10(most - least)));
  Json list = Json::array();
  for (const double value : values) {
    const double rounded = std::round(value * scale) / scale;
    list.push_back(std::isfinite(rounded) ? rounded : value);
  }
  return list;
}

Json time_axis_of(const TimeAxis& axis, double first, double last) {
  Json x{{"min", first}, {"max", last}};
  if (!axis.has_dates()) {
    x["label"] =
        axis.unit == "time units" ? axis.name : fmt::format("{} ({})", axis.name, axis.unit);
    return x;
  }
  constexpr int ticks = 4;
  const double seconds = (last - first) * axis.seconds.value_or(1);
  // The day alone, or the time to the minute, the second or the millisecond.
  const std::size_t clock = seconds > 20 * 86400 ? 0 : seconds > 7200 ? 6 : seconds > 20 ? 9 : 13;
  for (int i = 0; i < ticks; ++i) {
    const double time = first + (i + 0.5) / ticks * (last - first);
    const std::string date = format_date(axis, time);
    x["ticks"].push_back(
        {{"value", time},
         {"label", date.substr(0, std::min(date.find(' '), date.size()) + clock)}});
  }
  return x;
}

Json band_figure(const std::string& title, const TimeAxis& axis, const RealVector& times,
                 const RealVector& mean, const RealVector& lower, const RealVector& upper) {
  return {{"type", "band"},
          {"title", title},
          {"x", time_axis_of(axis, times.minCoeff(), times.maxCoeff())},
          {"times", plot_values(times)},
          {"mean", plot_values(mean)},
          {"lower", plot_values(lower)},
          {"upper", plot_values(upper)}};
}

}  // namespace bayesdyn

#include "lab/reports/page.h"

#include <fmt/format.h>

#include <boost/property_tree/detail/xml_parser_utils.hpp>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/file.h"

namespace rigloop {
namespace {

constexpr size_t kPlotBuckets = 800;

std::string Escaped(std::string_view text) {
  return boost::property_tree::xml_parser::encode_char_entities(std::string(text));
}

/// Thins a long plot to the extremes of each series in each bucket, so that no peak is lost.
std::set<size_t> PointsToDraw(const Plot& plot) {
  const size_t bucket = (plot.x.size() + kPlotBuckets - 1) / kPlotBuckets;
  std::set<size_t> points;
  for (const Plot::Series& series : plot.series) {
    const std::vector<double>& y = series.y;
    for (size_t first = 0; first < std::min(y.size(), plot.x.size()); first += bucket) {
      const size_t end = std::min({first + bucket, y.size(), plot.x.size()});
      const auto [low, high] = std::minmax_element(y.data() + first, y.data() + end);
      points.insert({static_cast<size_t>(low - y.data()), static_cast<size_t>(high - y.data())});
    }
  }
  return points;
}

std::string RowsOf(const Plot& plot) {
  std::string rows;
  for (const size_t i : PointsToDraw(plot)) {
    rows += fmt::format("{}[{:.8g}", rows.empty() ? "" : ",", plot.x[i]);
    for (const Plot::Series& series : plot.series) {
      rows += i < series.y.size() && std::isfinite(series.y[i])
                  ? fmt::format(",{:.5g}", series.y[i])
                  : ",null";
    }
    rows += ']';
  }
  return '[' + rows + ']';
}

}  // namespace

std::string_view PageAsset(std::string_view name) {
  static const std::map<std::string_view, std::string_view> assets{
#include "page_assets.inc"
  };
  return assets.at(name);
}

void Page::Heading(std::string_view text) { body_ += fmt::format("<h2>{}</h2>\n", Escaped(text)); }

void Page::Paragraph(std::string_view text) { body_ += fmt::format("<p>{}</p>\n", Escaped(text)); }

void Page::Listing(std::string_view summary, std::string_view text) {
  body_ += fmt::format("<details><summary>{}</summary><pre>{}</pre></details>\n", Escaped(summary),
                       Escaped(text));
}

void Page::Add(const Table& table) {
  const auto add_row = [&](const std::vector<std::string>& cells, const char* tag) {
    body_ += "<tr>";
    for (const std::string& cell : cells)
      body_ += fmt::format("<{0}>{1}</{0}>", tag, Escaped(cell));
    body_ += "</tr>\n";
  };
  body_ += table.ends_in_words ? "<table class=\"words\">\n" : "<table>\n";
  add_row(table.header, "th");
  for (const auto& row : table.rows) add_row(row, "td");
  body_ += "</table>\n";
}

void Page::Add(const std::vector<Plot>& plots) {
  body_ += "<div class=\"plots\">\n";
  for (const Plot& plot : plots) {
    nlohmann::json options{
        {"xLabel", plot.x_label}, {"logX", plot.log_x}, {"series", nlohmann::json::array()}};
    for (const Plot::Series& series : plot.series) {
      options["series"].push_back({{"name", series.name}, {"dashed", series.dashed}});
    }
    body_ += fmt::format(
        "<figure data-options=\"{}\" data-rows=\"{}\"><figcaption>{}</figcaption></figure>\n",
        Escaped(options.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)),
        RowsOf(plot), Escaped(plot.title));
  }
  body_ += "</div>\n";
}

void Page::Add(const NyquistPlot& plot) {
  // dygraphs draws only functions of x. One unit is 100 pixels, and the imaginary axis points up.
  body_ += fmt::format(R"(<figure class="nyquist"><figcaption>{}</figcaption>
<svg viewBox="-350 -200 500 400" role="img"><g class="grid"><path d="M-350 0H150M0-200V200"/>
<circle r="100"/></g><path class="critical" d="M-106 0h12m-6-6v12"/><text x="-122" y="-6">-1</text>
<text x="116" y="-6">real</text><text x="6" y="-186">imaginary</text>)",
                       Escaped(plot.title));
  for (size_t i = 0; i < plot.curves.size(); ++i) {
    std::string points;
    for (std::complex<double> point : plot.curves[i].points) {
      if (!std::isfinite(std::abs(point))) continue;
      point /= std::max(std::abs(point) / 50, 1.0);
      points += fmt::format("{:.1f},{:.1f} ", 100 * point.real(), -100 * point.imag());
    }
    body_ += fmt::format(
        R"(<g class="curve{}"><polyline points="{}"/><text x="-340" y="{}">{}</text></g>)", i,
        points, 170 + 18 * i, Escaped(plot.curves[i].name));
  }
  body_ += "</svg></figure>\n";
}

void Page::Write(const std::filesystem::path& path) const {
  WriteFile(path,
            fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}{2}</style>
</head>
<body>
<h1>{0}</h1>
{3}<footer>rigloop {4}. Drag across a plot to zoom, and double-click to zoom out.</footer>
<script>{5}</script>
<script>{6}</script>
</body>
</html>
)",
                        Escaped(title_), PageAsset("dygraph.css"), PageAsset("page.css"), body_,
                        RIGLOOP_VERSION, PageAsset("dygraph.min.js"), PageAsset("page.js")));
}

}  // namespace rigloop

{% macro script(this, kwargs) %}
// The swipe clips what `getContainer` gives, which for an image is a pane of its own.
var {{ this.get_name() }} = ((map, pane) => {
  const container = map.createPane(pane, map.getPane("tilePane"));
  const overlay = L.imageOverlay({{ this.tiles|tojson }}, {{ this.corners|tojson }}, { pane });
  return Object.assign(overlay, { getContainer: () => container }).addTo(map);
})({{ this._parent.get_name() }}, {{ this.get_name()|tojson }});
{% endmacro %}

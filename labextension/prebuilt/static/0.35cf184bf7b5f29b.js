"use strict";(self.rspackChunkrote_jupyter=self.rspackChunkrote_jupyter||[]).push([[0],{19(e,r,t){var o=t(17),a=t.n(o),n=t(18),i=(t.n(n))()(a());i.push([e.id,`/* What a static output needs. Colours are mixed with the text's own, so that they suit any theme. */
.rote{--fg:var(--jp-ui-font-color0,currentColor);--line:#8884;--soft:#8881;
  --quiet:color-mix(in srgb,var(--fg) 62%,#0000);
  --mono:12px/1.65 var(--jp-code-font-family,ui-monospace,monospace);
  color:var(--jp-ui-font-color0,inherit);font:13px/1.5 var(--jp-ui-font-family,system-ui,sans-serif)}
.rote-card{border:1px solid var(--line);border-radius:8px;margin:4px 0;overflow:hidden}
.rote code,.rote pre{font:var(--mono)!important;background:none!important;color:inherit!important;margin:0!important;padding:0!important;white-space:pre-wrap;overflow-wrap:anywhere}
.rote-head,.rote-foot{display:flex;flex-wrap:wrap;gap:2px 8px;align-items:center;padding:7px 12px}
.rote-foot{font-size:12px;padding-block:4px;border-top:1px solid var(--line)}
.rote-foot>:first-child{flex:1}
.rote-line{padding:0 12px 6px;font-size:12px}
.rote-pane{border-top:1px solid var(--line)}
.rote-pane:empty{display:none}
.rote-pane>.rote-line{padding-top:6px}
.rote-label,.rote-tree,.rote-request{font:var(--mono);overflow-wrap:anywhere}
.rote-quiet,.rote-label,.rote-facts,.rote-glimpse,.rote-null,.rote-index{color:var(--quiet)}
.rote-facts{margin-left:auto;font-size:12px}
.rote-address,.rote-info,.rote-number,.rote-boolean{--hue:#2f7de1}
.rote-http,.rote-capture{--hue:#0e9aa7}
.rote-python,.rote-cell{--hue:#9560e0}
.rote-process,.rote-browser{--hue:#c9559b}
.rote-sql,.rote-flow,.rote-good,.rote-string{--hue:#249a58}
.rote-warn{--hue:#cf7c00}
.rote-bad{--hue:#e5484d}
.rote-address,.rote-info,.rote-number,.rote-boolean,.rote-good,.rote-string,.rote-warn,.rote-bad{color:color-mix(in srgb,var(--hue) 72%,var(--fg))}
.rote-address,.rote-tag,.rote-notice{background:color-mix(in srgb,var(--hue,#888) 13%,#0000)}
.rote-address{font:var(--mono);font-weight:600;padding:0 7px;border-radius:5px}
.rote-tag{font-size:11px;padding:0 7px;border-radius:9px}
.rote-notice{padding:5px 12px;font-size:12px;white-space:pre-wrap;overflow-wrap:anywhere}
.rote-note{white-space:pre-wrap;overflow-wrap:anywhere;padding:3px 0}
.rote-columns{font:var(--mono)}
.rote-tree,.rote-sections{padding:7px 12px}
.rote-sections{display:grid;gap:8px}
.rote-kids{margin-left:4px;padding-left:12px;border-left:1px solid var(--line)}
.rote-tree>div,.rote-kids>div{padding-left:13px}
.rote-key::after{content:":";color:var(--quiet)}
.rote summary::marker{color:var(--quiet)}
.rote summary{cursor:pointer}
.rote .rote-pane>pre{padding:7px 12px!important}
.rote-image{max-width:calc(100% - 24px);max-height:380px;margin:12px}
.rote-scroll{overflow-x:auto}
.rote table{border-collapse:collapse;margin:0!important;table-layout:auto!important;font-size:12px;color:inherit!important}
.rote tr{background:none!important}
.rote th,.rote td{text-align:left!important}
.rote .rote-table{min-width:100%;font-variant-numeric:tabular-nums}
.rote .rote-table :is(th,td){padding:3px 12px;white-space:nowrap}
.rote .rote-table thead{background:var(--soft);border:0}
.rote .rote-table tbody tr{border-top:1px solid #8882}
.rote .rote-right{text-align:right!important}
.rote-data tr::after{content:"";display:table-cell;width:100%}
.rote .rote-pairs :is(th,td){font:var(--mono);padding:0 16px 0 0;vertical-align:top;overflow-wrap:anywhere}
.rote .rote-pairs{justify-self:start}
.rote .rote-pairs th{min-width:9em;white-space:nowrap;opacity:.7}
.rote-held{border-color:#cf7c00}
.rote-probe details+details{border-top:1px solid var(--line)}
.rote-probe summary::before{content:"▸";color:var(--quiet)}
.rote-probe [open]>summary::before{content:"▾"}
.rote summary.rote-line{padding-top:6px}
`,""]),t.d(r,{},{A:i})},20(e,r,t){var o=t(17),a=t.n(o),n=t(18),i=(t.n(n))()(a());i.push([e.id,`/* What only a live view needs, on top of card.css. */
.rote-live {
  --accent: var(--jp-brand-color1, #2f7de1);
  width: 100%;
}
.rote-live [hidden],
.rote-live:not(.rote-in-lab) .rote-lab-only {
  display: none !important;
}
:where(.rote-live .rote) button {
  border: 0;
  padding: 0;
  background: none;
  color: inherit;
  font: inherit;
  text-align: inherit;
  cursor: pointer;
}
.rote-live .rote :is(button, summary, input, select):focus-visible {
  outline: 2px solid var(--accent);
  outline-offset: -1px;
  border-radius: 3px;
}
.rote-live .rote button:disabled {
  opacity: 0.35;
  cursor: default;
}
.rote-live :is(input:not([type="checkbox"]), select) {
  box-sizing: border-box;
  width: 100%;
  height: 26px;
  padding: 0 8px;
  border: 1px solid var(--line);
  border-radius: 5px;
  background: var(--jp-layout-color0, transparent);
  color: inherit;
  font: var(--mono);
}
.rote-live [aria-busy="true"] {
  opacity: 0.5;
  transition: opacity 0.2s 0.25s;
}
.rote-live h6 {
  margin: 4px 0 -4px;
  font-size: 12px;
}
.rote-live .rote-button {
  padding: 2px 10px;
  border: 1px solid var(--line);
  border-radius: 5px;
  font: 12px/1.5 var(--jp-ui-font-family, system-ui, sans-serif);
  white-space: nowrap;
}
.rote-live .rote-button:hover {
  background: #8882;
}
.rote-live .rote-primary,
.rote-live .rote-primary:hover {
  border-color: transparent;
  background: #1f6fd0;
  color: #fff;
}
.rote-live .rote-link:hover:enabled,
.rote-live [data-path]:hover {
  color: var(--accent);
  text-decoration: underline;
}
.rote-foot .rote-link {
  padding: 0 6px;
}
.rote-more .rote-link,
.rote-members .rote-link {
  color: var(--accent);
}
.rote-live .rote-chosen {
  border-radius: 2px;
  background: #2f7de133;
  box-shadow: 0 0 0 2px #2f7de133;
}
.rote-complaint {
  padding: 5px 12px;
  background: #e5484d22;
  font-size: 12px;
  white-space: pre-wrap;
}

/* The explorer */
.rote-bar {
  display: flex;
  flex-wrap: wrap;
  gap: 0 12px;
  align-items: center;
  justify-content: space-between;
  padding: 0 8px 0 4px;
}
.rote-notice + .rote-bar {
  padding-top: 4px;
}
.rote-bar [role="tablist"] {
  display: flex;
}
.rote-bar [role="tab"] {
  padding: 4px 8px;
  border-bottom: 2px solid transparent;
  color: var(--quiet);
  font-size: 12px;
}
.rote-bar [aria-selected="true"] {
  border-color: var(--accent);
  color: inherit;
}
.rote-bar form {
  flex: 0 1 300px;
  margin: 0 0 4px;
}
.rote-live .rote-bar input {
  height: 23px;
}
.rote-answer:not(:empty) {
  border-top: 1px solid var(--line);
}
.rote .rote-answer > pre {
  max-height: 220px;
  padding: 7px 12px !important;
  overflow: auto;
}
.rote-live .rote-pane {
  max-height: 560px;
  overflow: auto;
}
.rote-tree summary {
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
}
.rote-tree [data-ask][open] > summary .rote-glimpse {
  display: none;
}
.rote-table [aria-sort="ascending"]::after {
  content: " ↑";
}
.rote-table [aria-sort="descending"]::after {
  content: " ↓";
}
.rote-code {
  display: flex;
  gap: 6px;
  align-items: center;
  padding: 5px 8px 5px 12px;
  border-top: 1px solid var(--line);
  background: var(--soft);
}
.rote-code code {
  flex: 1;
  user-select: all;
}
.rote .rote-decision {
  padding: 7px 8px 7px 12px;
}

/* The graph */
.rote-graph {
  margin: 4px 0;
  border: 1px solid var(--line);
  border-radius: 8px;
  overflow: hidden;
}
.rote-card .rote-graph {
  margin: 0;
  border-width: 1px 0 0;
  border-radius: 0;
}
.rote-stage {
  position: relative;
  overflow: clip;
  background: var(--jp-layout-color0, #fff);
  cursor: grab;
  user-select: none;
  touch-action: pan-y;
}
.rote-live .rote-stage svg {
  position: absolute;
  max-width: none;
  overflow: visible;
  background: none;
  transform-origin: 0 0;
}
.rote-stage [data-id] {
  outline: none;
  cursor: pointer;
}
.rote-stage .rote-dag :is(.chosen, [data-id]:focus-visible) .box {
  stroke: var(--accent);
  stroke-width: 2;
}
.rote-stage .rote-tracing :is([data-id], [data-from]):not(.lit, :focus-visible) {
  opacity: 0.22;
}
.rote-stage .rote-dag .edge.lit {
  stroke: var(--accent);
  stroke-width: 1.8;
}
.rote-tools {
  display: flex;
  align-items: center;
  padding: 2px 4px 2px 12px;
  border-top: 1px solid var(--line);
  color: var(--quiet);
}
.rote-live .rote-tools .rote-button {
  padding: 2px 8px;
  border: 0;
}
.rote-caption {
  flex: 1;
  overflow: hidden;
  font-size: 12px;
  text-overflow: ellipsis;
  white-space: nowrap;
}
.rote-opened .rote-card {
  margin: 0;
  border-width: 1px 0 0;
  border-radius: 0;
}

/* Forms */
.rote-fields {
  display: grid;
  grid-template-columns: max-content minmax(140px, 260px) 1fr;
  gap: 5px 12px;
  align-items: center;
  padding: 2px 12px 10px 28px;
  font-size: 12px;
}
.rote-fields label {
  font: var(--mono);
}

/* Crystallizing */
.rote .rote-source pre {
  padding: 8px 12px !important;
  white-space: pre;
}
.rote-source {
  overflow: auto;
}
.rote-source :is(.k, .kn, .kc, .kd, .ow) {
  color: color-mix(in srgb, #9560e0 75%, var(--fg));
}
.rote-source :is(.s1, .s2, .sd, .sb) {
  color: color-mix(in srgb, #249a58 60%, var(--fg));
}
.rote-source :is(.nf, .nt, .mi, .mf) {
  color: color-mix(in srgb, #2f7de1 75%, var(--fg));
}
.rote-source :is(.c1, .ch, .cm) {
  color: var(--quiet);
}
.rote-basics {
  display: grid;
  grid-template-columns: 1fr 1fr 2fr auto;
  gap: 12px;
  align-items: end;
  margin-bottom: 10px;
  font-size: 12px;
}
.rote-choice {
  display: flex;
  gap: 6px;
  align-items: center;
  min-height: 24px;
}
.rote-choice input {
  margin: 0;
  accent-color: #1f6fd0;
}
.rote-outcome {
  min-height: min(52vh, 480px);
}
.rote-halves {
  display: grid;
  grid-template: min(52vh, 480px) / minmax(200px, 1fr) minmax(0, 2.4fr);
  gap: 16px;
}
.rote .rote-halves > * {
  overflow: auto;
}
.rote-live .rote-choices h6 {
  margin: 12px 0 2px;
}
.rote .rote-choices .rote-line {
  padding: 0;
}
.rote .rote-card > .rote-code:first-child {
  border: 0;
}
`,""]),t.d(r,{},{A:i})},16(e,r,t){var o=t(17),a=t.n(o),n=t(18),i=t.n(n),p=t(19),s=t(20),d=i()(a());d.i(p.A),d.i(s.A),d.push([e.id,`/* The views' own styles ship with the Python package, since static outputs and ipywidgets use them too. */

#rote-panel {
  --jp-sidebar-min-width: 310px;
  overflow: hidden auto;
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font-size: var(--jp-ui-font-size1);
}
#rote-panel header {
  padding: 10px 12px;
  overflow-wrap: anywhere;
}
#rote-panel [data-section] {
  border-top: 1px solid var(--line);
}
#rote-panel [data-section] > summary {
  padding: 7px 12px;
  font-size: 11px;
  font-weight: 600;
  letter-spacing: 0.06em;
  text-transform: uppercase;
}
#rote-panel [data-section][open]:not([data-section="graph"]) {
  padding-bottom: 8px;
}
#rote-panel .rote-graph {
  margin: 0;
  border-width: 1px 0 0;
  border-radius: 0;
}
#rote-panel .rote-caption {
  visibility: hidden;
}
#rote-panel [data-section] > form {
  margin: 0 12px 6px;
}
#rote-panel .rote-empty {
  margin: 0;
  padding: 4px 12px;
  color: var(--jp-ui-font-color2);
  overflow-wrap: anywhere;
}
#rote-panel > div > .rote-empty {
  padding-top: 16px;
}
/* Reversed, so that a long list opens scrolled to its newest end. */
#rote-panel .rote-latest {
  display: flex;
  flex-direction: column-reverse;
  max-height: 300px;
  overflow: hidden auto;
}
#rote-panel .rote-row {
  display: flex;
  gap: 7px;
  align-items: center;
  box-sizing: border-box;
  width: 100%;
  padding: 3px 12px;
  font-size: 12px;
  white-space: nowrap;
}
#rote-panel .rote-row:hover {
  background: #8882;
}
#rote-panel .rote-row .rote-label {
  flex: 1;
  overflow: hidden;
  font-size: 11px;
  text-overflow: ellipsis;
}

.jp-Cell[data-rote-state] .jp-InputArea {
  position: relative;
}
.jp-Cell[data-rote-state] .jp-InputArea::after {
  --hue: #2f7de1;
  content: var(--rote-badge);
  position: absolute;
  right: 5px;
  bottom: 5px;
  padding: 0 6px;
  border-radius: 5px;
  background: color-mix(in srgb, var(--hue) 15%, var(--jp-layout-color1));
  color: color-mix(in srgb, var(--hue) 72%, var(--jp-ui-font-color0));
  font: 600 11px/18px var(--jp-code-font-family);
  pointer-events: none;
}
.jp-Cell[data-rote-state="stale"] .jp-InputArea::after {
  --hue: #cf7c00;
}
.jp-Cell[data-rote-state="failed"] .jp-InputArea::after {
  --hue: #e5484d;
}
.jp-Cell[data-rote-state]:has(.jp-cell-toolbar) .jp-InputArea::after {
  right: 190px;
}
/* A cell's provenance rides on an output with no text, which would leave a gap. */
.jp-CodeCell .jp-OutputArea-child:has(.jp-RenderedText > pre:empty) {
  display: none;
}
/* Code must not run under the badge. */
.jp-Cell[data-rote-state] .jp-InputArea-editor {
  padding-right: calc(var(--rote-badge-letters) * 7px + 20px);
}

.rote-dialog .jp-Dialog-content {
  width: min(1080px, 94vw);
  max-width: none;
  max-height: 92vh;
  padding: 16px 20px 12px;
  border-radius: 10px;
}
`,""]),t.d(r,{},{A:d})},18(e){e.exports=function(e){var r=[];return r.toString=function(){return this.map(function(r){var t="",o=void 0!==r[5];return r[4]&&(t+="@supports (".concat(r[4],") {")),r[2]&&(t+="@media ".concat(r[2]," {")),o&&(t+="@layer".concat(r[5].length>0?" ".concat(r[5]):""," {")),t+=e(r),o&&(t+="}"),r[2]&&(t+="}"),r[4]&&(t+="}"),t}).join("")},r.i=function(e,t,o,a,n){"string"==typeof e&&(e=[[null,e,void 0]]);var i={};if(o)for(var p=0;p<this.length;p++){var s=this[p][0];null!=s&&(i[s]=!0)}for(var d=0;d<e.length;d++){var l=[].concat(e[d]);o&&i[l[0]]||(void 0!==n&&(void 0===l[5]||(l[1]="@layer".concat(l[5].length>0?" ".concat(l[5]):""," {").concat(l[1],"}")),l[5]=n),t&&(l[2]&&(l[1]="@media ".concat(l[2]," {").concat(l[1],"}")),l[2]=t),a&&(l[4]?(l[1]="@supports (".concat(l[4],") {").concat(l[1],"}"),l[4]=a):l[4]="".concat(a)),r.push(l))}},r}},17(e){e.exports=function(e){return e[1]}},9(e,r,t){t.r(r);var o=t(10),a=t.n(o),n=t(11),i=t.n(n),p=t(12),s=t.n(p),d=t(13),l=t.n(d),c=t(14),u=t.n(c),x=t(15),f=t.n(x),g=t(16),h={};h.styleTagTransform=f(),h.setAttributes=l(),h.insert=s().bind(null,"head"),h.domAPI=i(),h.insertStyleElement=u(),a()(g.A,h);let m=g.A&&g.A.locals?g.A.locals:void 0;t.d(r,{},{default:m})},10(e){var r=[];function t(e){for(var t=-1,o=0;o<r.length;o++)if(r[o].identifier===e){t=o;break}return t}function o(e,o){for(var a={},n=[],i=0;i<e.length;i++){var p=e[i],s=o.base?p[0]+o.base:p[0],d=a[s]||0,l="".concat(s," ").concat(d);a[s]=d+1;var c=t(l),u={css:p[1],media:p[2],sourceMap:p[3],supports:p[4],layer:p[5]};if(-1!==c)r[c].references++,r[c].updater(u);else{var x=function(e,r){var t=r.domAPI(r);return t.update(e),function(r){r?(r.css!==e.css||r.media!==e.media||r.sourceMap!==e.sourceMap||r.supports!==e.supports||r.layer!==e.layer)&&t.update(e=r):t.remove()}}(u,o);o.byIndex=i,r.splice(i,0,{identifier:l,updater:x,references:1})}n.push(l)}return n}e.exports=function(e,a){var n=o(e=e||[],a=a||{});return function(e){e=e||[];for(var i=0;i<n.length;i++){var p=t(n[i]);r[p].references--}for(var s=o(e,a),d=0;d<n.length;d++){var l=t(n[d]);0===r[l].references&&(r[l].updater(),r.splice(l,1))}n=s}}},12(e){var r={};e.exports=function(e,t){var o=function(e){if(void 0===r[e]){var t=document.querySelector(e);if(window.HTMLIFrameElement&&t instanceof window.HTMLIFrameElement)try{t=t.contentDocument.head}catch(e){t=null}r[e]=t}return r[e]}(e);if(!o)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");o.appendChild(t)}},14(e){e.exports=function(e){var r=document.createElement("style");return e.setAttributes(r,e.attributes),e.insert(r,e.options),r}},13(e,r,t){e.exports=function(e){var r=t.nc;r&&e.setAttribute("nonce",r)}},11(e){e.exports=function(e){if("u"<typeof document)return{update:function(){},remove:function(){}};var r=e.insertStyleElement(e);return{update:function(t){var o,a,n;o="",t.supports&&(o+="@supports (".concat(t.supports,") {")),t.media&&(o+="@media ".concat(t.media," {")),(a=void 0!==t.layer)&&(o+="@layer".concat(t.layer.length>0?" ".concat(t.layer):""," {")),o+=t.css,a&&(o+="}"),t.media&&(o+="}"),t.supports&&(o+="}"),(n=t.sourceMap)&&"u">typeof btoa&&(o+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(n))))," */")),e.styleTagTransform(o,r,e.options)},remove:function(){var e;null===(e=r).parentNode||e.parentNode.removeChild(e)}}}},15(e){e.exports=function(e,r){if(r.styleSheet)r.styleSheet.cssText=e;else{for(;r.firstChild;)r.removeChild(r.firstChild);r.appendChild(document.createTextNode(e))}}}}]);
//! Each language's function and question words, in lower case and with their accents.

pub(super) const ENGLISH: &str = "a about after also am an and any are as at be because been \
    before being between both but by can could d did didn do does doesn doing don during each for \
    from had has have having he her here hers him his how i if in into is isn it its ll m many me \
    might much must my no nor not of on onto or our re s shall she should so some such t than that \
    the their them then there these they this those through to upon us ve very was we were what \
    when where whether which while who whom whose why will with would you your";

pub(super) const GERMAN: &str = "aber als am an auch auf aus bei das dass dem den der des die \
    diese dieser dieses durch ein eine einem einen einer eines er es für gab gibt haben hat hatte \
    ich ihr ihre im in ist kann können man mein meine mit nach nicht oder sein seine sich sie sind \
    über um und viele vom von vor wann war waren warum was welche welchem welchen welcher welches \
    wem wen wenn wer werden wie wir wird wo wodurch wofür womit wurde wurden zu zum zur";

pub(super) const FRENCH: &str = "a à au aux avec c ce ces cette combien comment d dans de des du \
    elle en est et été était il ils j je l la le les leur ma mais mes mon n ne nous on ont ou où \
    par pas pour pourquoi qu quand que quel quelle quelles quels qui quoi s sa se ses son sont sur \
    un une vous y";

pub(super) const SPANISH: &str = "a al como cómo con cuál cuáles cuando cuándo cuánto cuántos \
    cuántas de del donde dónde el en era es esta está este fue fueron ha han hay la las le lo los \
    más me mi no o para pero por que qué quién quiénes se son su sus un una y";

pub(super) const ITALIAN: &str = "a ai al alla anche che chi ci come con cosa da dal dei del dell \
    della delle di dove e è era gli ha hanno i il in l la le lo ma mi mio nel nella non o per \
    perché più qual quale quali quando quanti quanto se si sono su sul un una uno";

pub(super) const PORTUGUESE: &str = "a à ao aos as com como da das de do dos e é ela ele em era \
    está eu foi foram mais mas meu minha na não nas no nos o onde os ou para pela pelo por porque \
    quais qual quando quantos que quem são se seu sua um uma";

pub(super) const DUTCH: &str = "aan als bij dan dat de deze die dit door een en er hebben heeft \
    het hij hoe hoeveel ik in is je kan maar met mijn naar niet of om ook op te tot uit van voor \
    waar waarom wanneer was wat welke werd wie worden wordt ze zijn";

pub(super) const SWEDISH: &str = "är att av de den det du eller en ett för från han har hon hur i \
    inte jag kan med men min när och om på sig som till vad var varför vem vi vilka vilken vilket";

pub(super) const POLISH: &str = "a aby ale był była było co czy dla dlaczego do gdzie i ile jak \
    jaka jaki jakie jako jest kiedy która które który kto lub na nie o od oraz po przez są się to \
    w z za że";

pub(super) const TURKISH: &str = "ama bir bu çok da daha de gibi hangi her için ile ise kaç kadar \
    ki kim mi mı mu mü nasıl ne neden nedir nerede olan olarak sonra şu ve veya";

pub(super) const RUSSIAN: &str = "а бы был была были было в во где для до его ее её если же за и \
    из или их к как какая какие каким какой когда кто ли мне мой мы на не но о об он она они от по \
    почему при с сколько со то у чем что это я";

pub(super) const GREEK: &str = "από για γιατί δεν είναι ένα η ήταν θα και με μια να ο οι ποια \
    ποιο ποιος πόσα πότε που πού πώς σε στα στη στην στο τα τη την της τι τις το τον του των";

pub(super) const ARABIC: &str = "أن أو أي أين إلى التي الذي الذين بعد بين تم ذلك على عن في فيه \
    فيها قد كان كانت كم كيف لا لم لماذا ما ماذا متى مع من هذا هذه هل هو هي و";

pub(super) const HINDI: &str = "इस एक और कब कहाँ का कि कितने किस किसने की के कैसे को कौन क्या क्यों \
    गया था थी थे ने पर भी में यह वह से है हैं";
